/* The positions of softmax's parameters. */
#pragma once

enum { X, MASK, SCALE, LOG, SAFE, PARAMS };
