/* The positions of layer_norm's parameters. */
#pragma once

enum { X, WEIGHT, BIAS, EPS, RMS, PARAMS };
enum { MEAN_OUTPUT = 1, RSTD_OUTPUT };
