/* The positions of lognormal's parameters. */
#pragma once

enum { MEAN, STD, PARAMS };
