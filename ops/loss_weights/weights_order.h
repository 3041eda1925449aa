/* The positions of both ops' parameters. Rows have their shares in the first, row_stats. */
#pragma once

enum { LOSSES, WEIGHTS, BATCH_STATS, UPSTREAM, SHARES, PARAMS };
