/* The positions of nll_loss's parameters. */
#pragma once

enum { PRED, LABELS, WEIGHTS, REDUCTION, GRAD, IGNORE_INDEX, CLASS_WEIGHTS, UPSTREAM, PARAMS };
