/* Fuzz targets for the library's entry points. Each turns any bytes into a use of the library that
 * is nearly valid, and ends the process if a promise is broken. libFuzzer drives them in
 * `./dev fuzz`, and seeded random bytes do in test-core. */
#pragma once

#include "bytes.h"
#include "command/calls/target.h"

typedef struct fuzz_rig {
    target plain;       /* the scalar build, on one thread */
    target fast;        /* any build; it runs its tasks backwards */
    const char *puppet; /* the path of tests/fixtures/puppet.so */
    bool verbose;       /* print each call before it runs */
} fuzz_rig;

/* With NULL for `isa`, the fastest. */
fuzz_rig open_rig(const char *isa, const char *puppet);
void close_rig(fuzz_rig *rig);

/* Returns whether the library accepted the input. Leaves scratch memory for the caller
 * to release. */
typedef bool fuzz_target(const fuzz_rig *rig, byte_source *in);
fuzz_target fuzz_calls, fuzz_shape_info, fuzz_descriptors;
