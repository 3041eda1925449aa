/* The positions of stochastic_round's parameters. */
#pragma once

enum { X, PARAMS };
