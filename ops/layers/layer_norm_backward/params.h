/* The positions of layer_norm_backward's parameters. */
#pragma once

enum { GRAD, X, MEAN, RSTD, WEIGHT, RMS, PARAMS };
