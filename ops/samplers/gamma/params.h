/* The positions of gamma's parameters. */
#pragma once

enum { ALPHA, SCALE, LOG, PARAMS };
