/* The positions of multinomial's parameters. */
#pragma once

enum { N, P, PARAMS };
