/* The positions of pairwise_squared_loss's parameters. */
#pragma once

enum { PRED, TARGET, WEIGHTS, REDUCTION, GRAD, UPSTREAM, WRT, PARAMS };
