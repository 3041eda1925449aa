/* The positions of binomial's parameters. */
#pragma once

enum { N, P, PARAMS };
