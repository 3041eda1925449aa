/* The driver for one pick from each key. Before including this, a kernel defines:
 *
 *   typedef struct { ... } setup;
 *   int64_t pick_of(const setup *, sb_key key);
 *
 *   int sb_run_keyed_picks(const sb_job *job, const setup *, sb_runner runner);
 *       writes them, dense and as int64, at the start of the workspace */
#pragma once

#include "picks.h"
