/* The positions of batch_norm_backward's parameters and outputs. */
#pragma once

enum { GRAD, X, MEAN, RSTD, WEIGHT, FROZEN, PARAMS };
enum { WEIGHT_OUTPUT = 1, BIAS_OUTPUT };
