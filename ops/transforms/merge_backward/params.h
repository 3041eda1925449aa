/* The positions of merge_backward's parameters. */
#pragma once

enum { GRAD, P, WRT, PARAMS };
