/* The positions of confidence_sigmoid's parameters. */
#pragma once

enum { S, SCALE, BIAS, PARAMS };
