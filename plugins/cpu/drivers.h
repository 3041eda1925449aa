/* Each folder here but arrays/ is a driver. Its headers are compiled into every kernel that it
 * serves. Its .c files, if it has any, are compiled once for each instruction set and width; they
 * reach a kernel through entry.h, which is no part of the ABI: a plugin links its own copy. */
#pragma once

#include <samebits/plugin.h>

#include "lanes/target.h"
#include "tasks.h"

enum { SB_MAX_SETUP_FIELDS = 32 }; /* in units of sb_real */

/* Defines the entry of a kernel whose loops one of those drivers runs. */
#define SB_DRIVEN_ENTRY(driver, loops)                                                             \
    static sb_code run_driver(const sb_job *job, sb_range_runner *run_ranges) {                    \
        return driver(&(loops), job, run_ranges);                                                  \
    }                                                                                              \
    static const sb_cpu_entry entry = {sizeof entry, NULL, run_driver}

#define SB_CACHE_ALIGNED __attribute__((aligned(SB_CACHE_LINE)))

/* Gives each build of a shared function its own symbol. */
#define SB_PER_BUILD(name) SB_PASTE(SB_PASTE(name##_, SB_ISA), SB_PASTE(_, SB_BITS))

static inline int sb_round_up(int count, int multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

static inline int sb_fewer(int64_t count, int limit) {
    return count < limit ? (int)count : limit;
}
