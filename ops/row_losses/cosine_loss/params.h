/* The positions of cosine_loss's parameters. */
#pragma once

enum { PRED, TARGET, WEIGHTS, REDUCTION, GRAD, AXIS, UPSTREAM, WRT, PARAMS };
