/* The positions of confidence_exp's parameters. */
#pragma once

enum { S, PARAMS };
