/* The positions of poisson's parameters. */
#pragma once

enum { RATE, PARAMS };
