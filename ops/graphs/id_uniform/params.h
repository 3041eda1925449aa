/* The positions of id_uniform's parameters. */
#pragma once

enum { IDS, SEED, SEED2, R, PARAMS };
