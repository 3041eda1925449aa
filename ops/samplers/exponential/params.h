/* The positions of exponential's parameters. */
#pragma once

enum { RATE, PARAMS };
