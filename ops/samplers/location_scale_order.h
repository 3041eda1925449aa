/* The positions of a law's location and scale. */
#pragma once

enum { LOC, SCALE, PARAMS };
