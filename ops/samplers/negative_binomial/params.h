/* The positions of negative_binomial's parameters. */
#pragma once

enum { N, P, PARAMS };
