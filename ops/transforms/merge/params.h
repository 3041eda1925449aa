/* The positions of merge's parameters. */
#pragma once

enum { A, B, P, PARAMS };
