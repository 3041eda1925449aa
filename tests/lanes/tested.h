/* The builds of the test program's target. */
#pragma once

#include "build.h"
#include "lanes/target.h"
#include "tests/support/support.h"

enum { TESTED_BUILDS = 2 };

/* 0 is the 32-bit build and 1 the 64-bit one. */
static inline const lane_build *tested_build(int width) {
    const lane_build *build;
    for (int index = 0; (build = lane_build_at(index)); index++) {
        if (strcmp(build->isa, test_target.name) == 0 && build->bits == 32 << width) {
            break;
        }
    }
    ck_assert_msg(build, "lanes have no build for %s", test_target.name);
    return build;
}
