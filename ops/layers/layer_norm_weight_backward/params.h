/* The positions of layer_norm_weight_backward's parameters. */
#pragma once

enum { GRAD, X, MEAN, RSTD, BIAS, PARAMS };
