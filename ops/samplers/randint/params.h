/* The positions of randint's parameters. */
#pragma once

enum { LOW, HIGH, PARAMS };
