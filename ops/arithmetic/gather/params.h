/* The positions of gather's parameters. */
#pragma once

enum { X, INDICES, PARAMS };
