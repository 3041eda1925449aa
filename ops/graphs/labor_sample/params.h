/* The positions of labor_sample's parameters. */
#pragma once

enum { INDPTR, INDICES, NODES, FANOUT, SEED, SEED2, R, WEIGHTS, METHOD, CAPACITY, PROBS, PARAMS };
