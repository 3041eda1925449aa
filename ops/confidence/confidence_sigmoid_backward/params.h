/* The positions of confidence_sigmoid_backward's parameters. */
#pragma once

enum { GRAD, S, SCALE, BIAS, PARAMS };
