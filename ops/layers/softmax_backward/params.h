/* The positions of softmax_backward's parameters. */
#pragma once

enum { GRAD, RESULT, SCALE, LOG, TANGENT, PARAMS };
