/* The positions of linear_gradient's parameters. */
#pragma once

enum { X, Y, THETA, PARAMS };
