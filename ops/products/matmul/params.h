/* The positions of the parameters of matmul and its relatives. */
#pragma once

enum { A, B, BIAS, SINGLE_CHAIN, PARAMS };
