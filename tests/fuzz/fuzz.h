/* Fuzz targets for the library's entry points. Each turns any bytes into a use of the library that
 * is nearly valid, and ends the process if a promise is broken. libFuzzer drives them in
 * `./dev fuzz`, and seeded random bytes do in test-core. */
#pragma once

#include "bytes.h"
#include "command/calls/target.h"

typedef struct fuzz_rig {
    target plain;       /* the scalar build, on one thread */
    target fast;        /* the GPU, or a build that runs its tasks backwards */
    const char *puppet; /* the path of tests/fixtures/puppet.so */
    bool verbose;       /* with FUZZ_VERBOSE, each call is printed before it runs */
} fuzz_rig;

/* `name` is a target's, or NULL for the fastest build on the CPU. */
fuzz_rig open_rig(const char *name, const char *puppet);
void close_rig(fuzz_rig *rig);

/* With the last, the targets disagree, and standard error says how. */
typedef enum verdict { REFUSED, ACCEPTED, RAN_BACKWARD, DIFFERENT, VERDICT_COUNT } verdict;

/* Leaves scratch memory for the caller to release. */
typedef verdict fuzz_target(const fuzz_rig *rig, byte_source *in);
fuzz_target fuzz_calls, fuzz_shape_info, fuzz_descriptors;
