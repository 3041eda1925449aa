/* The positions of alpha_dropout_backward's parameters. */
#pragma once

enum { GRAD, P, PARAMS };
