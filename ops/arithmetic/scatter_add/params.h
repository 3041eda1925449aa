/* The positions of scatter_add's parameters. */
#pragma once

enum { X, INDICES, SIZE, PARAMS };
