/* The positions of multiply_exp's parameters. */
#pragma once

enum { A, X, RATE, PARAMS };
