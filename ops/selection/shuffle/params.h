/* The positions of shuffle's parameters. */
#pragma once

enum { X, AXIS, PARAMS };
