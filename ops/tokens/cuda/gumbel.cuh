/* Version 2 of categorical on CUDA: which kernel serves a call. */
#pragma once

#include "gumbel_long.cuh"
#include "gumbel_short.cuh"
#include "gumbel_stream.cuh"

namespace {

/* Up to here, scoring every class is quicker than ruling some out. */
constexpr int LONGEST_UNSTREAMED = 768;

size_t workspace_size(const sb_job *job) {
    return max(long_workspace(job), stream_workspace(job));
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    token_job described;
    describe(job, described);
    if (described.columns > LONGEST_UNSTREAMED && !described.logprob && is_unfiltered(job)) {
        return launch_stream(job, described);
    }
    if (is_short(described)) {
        return launch_short(short_kernel, job, described);
    }
    batch_repeats(job, described);
    return launch_long(long_kernel, job, described);
}

} // namespace
