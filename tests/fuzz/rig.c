#include <stdlib.h>
#include <string.h>

#include "command/calls/fatal.h"
#include "command/calls/scratch.h"
#include "fuzz.h"

static void run_backwards(void *host, size_t count, sb_task *task, void *data) {
    (void)host;
    while (count > 0) {
        task(data, --count);
    }
}

fuzz_rig open_rig(const char *name, const char *puppet) {
    const bool cuda = name && strcmp(name, "cuda") == 0;
    const fuzz_rig rig = {{"scalar", new_context(), HOST},
                          {"fast", new_context(), {cuda ? kDLCUDA : kDLCPU, 0}},
                          puppet,
                          getenv("FUZZ_VERBOSE") != NULL};
    if (sb_set_isa(rig.plain.context, "scalar") != SB_OK ||
        sb_set_threads(rig.plain.context, 1) != SB_OK ||
        sb_set_isa(rig.fast.context, cuda ? NULL : name) != SB_OK ||
        sb_set_threads(rig.fast.context, 3) != SB_OK ||
        sb_set_parallel_for(rig.fast.context, run_backwards, NULL) != SB_OK) {
        fatal("%s", sb_last_error());
    }
    return rig;
}

void close_rig(fuzz_rig *rig) {
    close_target(&rig->plain);
    close_target(&rig->fast);
}
