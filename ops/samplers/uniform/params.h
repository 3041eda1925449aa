/* The positions of uniform's parameters. */
#pragma once

enum { LOW, HIGH, PARAMS };
