/* The positions of sum_backward's parameters. */
#pragma once

enum { GRAD, AXIS, KEEPDIMS, SIZE, PARAMS };
