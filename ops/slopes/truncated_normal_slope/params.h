/* The positions of truncated_normal_slope's parameters. */
#pragma once

enum { X, MEAN, STD, LOW, HIGH, WRT, PARAMS };
