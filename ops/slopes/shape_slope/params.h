/* The positions of shape_slope's parameters. */
#pragma once

enum { X, ALPHA, BETA, WRT, PARAMS };
