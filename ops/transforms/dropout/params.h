/* The positions of dropout's parameters. */
#pragma once

enum { X, P, SCALE, PARAMS };
