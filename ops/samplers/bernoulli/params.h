/* The positions of bernoulli's parameters. */
#pragma once

enum { P, PARAMS };
