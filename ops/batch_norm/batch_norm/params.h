/* The positions of batch_norm's parameters and outputs. */
#pragma once

enum { X, RUNNING_MEAN, RUNNING_VAR, WEIGHT, BIAS, UPDATE, MOMENTUM, EPS, PARAMS };
enum { MEAN_OUTPUT = 1, RSTD_OUTPUT, RUNNING_OUTPUT };
