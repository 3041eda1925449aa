/* The positions of geometric's parameters. */
#pragma once

enum { P, PARAMS };
