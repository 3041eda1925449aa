/* The positions of choice's parameters. */
#pragma once

enum { SOURCE, WEIGHTS, REPLACE, PARAMS };
