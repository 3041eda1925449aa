/* The positions of elementwise's parameters. */
#pragma once

enum { X, FUNCTION, EXPONENT, PARAMS };
