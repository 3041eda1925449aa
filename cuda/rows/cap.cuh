/* Soft caps on the fast path: see SB_ROW_CAP. */
#pragma once

#include "runs.cuh"

namespace {

SB_DEVICE bool is_capped(const row_job &job) {
    return HAS_ONE_SUM && job.capped;
}

__device__ __noinline__ run_values cap_any_run(setup prepared, run_values run) {
    for (sb_real &value : run.at) {
        value = SB_ROW_PEAK(&prepared, value);
    }
    return run;
}

/* Both ways give the same bits, so the vote only keeps a warp from taking both. */
template <int Count> SB_DEVICE void cap_runs(const setup &prepared, run_values (&runs)[Count]) {
    bool beyond = false;
    SB_UNROLL
    for (int at = 0; at < Count * RUN; at++) {
        beyond |= sb_abs(runs[at / RUN].at[at % RUN]) > SB_ROW_CAP(&prepared);
    }
    if (__any_sync(__activemask(), beyond)) {
        for (run_values &run : runs) {
            run = cap_any_run(prepared, run);
        }
        return;
    }
    SB_UNROLL
    for (int at = 0; at < Count * RUN; at++) {
        sb_real &value = runs[at / RUN].at[at % RUN];
        value = capped_within(&prepared, value);
    }
}

} // namespace
