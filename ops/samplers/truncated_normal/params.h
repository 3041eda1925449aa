/* The positions of truncated_normal's parameters. */
#pragma once

enum { MEAN, STD, LOW, HIGH, PARAMS };
