/* libFuzzer's entry points. FUZZ_TARGET names the target, and FUZZ_VERBOSE prints each call. The
 * program runs in the build folder. */
#include <stdlib.h>
#include <string.h>

#include "command/calls/fatal.h"
#include "command/calls/request.h"
#include "command/calls/scratch.h"
#include "fuzz.h"

static fuzz_rig rig;
static fuzz_target *chosen;

static void start(void) {
    const char *name = getenv("FUZZ_TARGET");
    chosen = !name || strcmp(name, "calls") == 0 ? fuzz_calls
             : strcmp(name, "shape_info") == 0   ? fuzz_shape_info
             : strcmp(name, "descriptors") == 0  ? fuzz_descriptors
                                                 : NULL;
    if (!chosen) {
        fatal("FUZZ_TARGET is %s; needs calls, shape_info or descriptors", name);
    }
    guard_size = 0;
    rig = open_rig(getenv("SAMEBITS_ISA"), "tests/fixtures/puppet.so");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    if (!chosen) {
        start();
    }
    if (chosen(&rig, &(byte_source){bytes, count}) == DIFFERENT) {
        abort();
    }
    release_scratch(0);
    return 0;
}
