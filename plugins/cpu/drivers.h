/* Each folder here but arrays/ is a driver. Its headers are compiled into every kernel that it
 * serves. Its .c files, if it has any, are compiled once for each instruction set and width; they
 * reach a kernel through entry.h, and the backend finds them in a list that the linker gathers. */
#ifndef SAMEBITS_CPU_DRIVERS_H
#define SAMEBITS_CPU_DRIVERS_H

#include <samebits/plugin.h>

#include "lanes/target.h"

enum { SB_MAX_SETUP_FIELDS = 32 }; /* in units of sb_real */

typedef struct sb_cpu_driver {
    const char *isa;
    int bits;
    sb_form form;
    sb_code (*run)(const void *entry, const sb_job *job);
    bool chained; /* for the ops with SB_OP_CHAINED */
} sb_cpu_driver;

#define SB_REGISTER_DRIVER(...)                                                                    \
    static const sb_cpu_driver driver = {SB_QUOTE(SB_ISA), SB_BITS, __VA_ARGS__};                  \
    SB_LIST_ENTRY(sb_drivers, sb_cpu_driver, driver)

/* Gives each build of a shared function its own symbol. */
#define SB_PER_BUILD(name) SB_PASTE(SB_PASTE(name##_, SB_ISA), SB_PASTE(_, SB_BITS))

static inline int sb_round_up(int count, int multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

static inline int sb_fewer(int64_t count, int limit) {
    return count < limit ? (int)count : limit;
}

#endif
