/* The positions of chisquare's parameters. */
#pragma once

enum { DF, PARAMS };
