/* The positions of beta's parameters. */
#pragma once

enum { A, B, LOG, PARAMS };
