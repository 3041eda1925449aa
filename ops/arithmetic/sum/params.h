/* The positions of sum's parameters. */
#pragma once

enum { X, AXIS, KEEPDIMS, PARAMS };
