/* The positions of dirichlet's parameters. */
#pragma once

enum { ALPHA, LOG, PARAMS };
