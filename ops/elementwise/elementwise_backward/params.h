/* The positions of elementwise_backward's parameters. */
#pragma once

enum { GRAD, X, FUNCTION, EXPONENT, PARAMS };
