/* The positions of lognormal_backward's parameters. */
#pragma once

enum { GRAD, X, PARAMS };
