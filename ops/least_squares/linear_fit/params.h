/* The positions of linear_fit's parameters. */
#pragma once

enum { X, Y, LR, STEPS, THETA, L2, TOL, HISTORY, PARAMS };
