/* The positions of softmax_cross_entropy's parameters. */
#pragma once

enum { LOGITS, TARGET, WEIGHTS, REDUCTION, GRAD, SMOOTHING, UPSTREAM, WRT, PARAMS };
