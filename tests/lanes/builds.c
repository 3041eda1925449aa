/* Finds the builds that the linker has gathered. */
#include <samebits/plugin.h>
#include <string.h>

#include "build.h"

SB_DECLARE_LIST(lane_builds, lane_build);

static bool runs_here(const char *isa) {
#ifdef __x86_64__
    if (strcmp(isa, "avx2") == 0) {
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    }
    if (strcmp(isa, "avx512") == 0) {
        return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512vl");
    }
#endif
    return strcmp(isa, "scalar") == 0 || strcmp(isa, "neon") == 0;
}

const lane_build *lane_build_at(int index) {
    for (size_t i = 0; i < SB_LIST_COUNT(lane_builds); i++) {
        const lane_build *build = SB_LIST_ITEMS(lane_builds)[i];
        if (runs_here(build->isa) && index-- == 0) {
            return build;
        }
    }
    return NULL;
}
