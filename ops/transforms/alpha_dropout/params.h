/* The positions of alpha_dropout's parameters. */
#pragma once

enum { X, P, PARAMS };
