/* The positions of multiply_add's parameters. */
#pragma once

enum { A, B, C, DIVISOR, ADDEND, PARAMS };
