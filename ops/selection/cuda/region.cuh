/* Fills a job's region with picks. A thread takes two steps, which often share a Philox block.
 * A Method is copied to the device, and has:
 *
 *   static constexpr bool DRAWS;    whether it reads an element's key and word
 *   __device__ int64_t pick(const region_element &) const; */
#pragma once

#include "cuda/status.cuh"
#include "keys.cuh"

namespace {

struct region_element {
    uint64_t step; /* counts from the launch's first */
    int64_t logical;
    sb_key key;
    uint64_t word;
};

template <class Method> struct region_job {
    Method method;
    uint64_t first_step, steps;
    int type;
    bool wide; /* the type has 64 bits */
    sb_status status;
    sb_origin origin;
    sb_keyed_grid keys;
};

using region_offsets = sb_keyed_grid::offsets;

SB_DEVICE void draw_pair(const sb_keyed_grid &keys, const region_offsets (&at)[2],
                         region_element (&pair)[2]) {
    pair[0].key = pair[1].key = keys.key_at(at[0][SB_SLOT_KEYS]);
    sb_word_pair block = sb_one_block(pair[0].key, static_cast<uint64_t>(pair[0].logical) / 2);
    pair[0].word = pair[0].logical & 1 ? block.word[1] : block.word[0];
    if (at[1][SB_SLOT_KEYS] != at[0][SB_SLOT_KEYS] || (pair[0].logical ^ pair[1].logical) > 1) {
        pair[1].key = keys.key_at(at[1][SB_SLOT_KEYS]);
        block = sb_one_block(pair[1].key, static_cast<uint64_t>(pair[1].logical) / 2);
    }
    pair[1].word = pair[1].logical & 1 ? block.word[1] : block.word[0];
}

SB_DEVICE void count_bad(uint64_t step, int64_t pick, int64_t next, sb_tally &bad) {
    if (pick < 0) {
        bad.add(step);
    }
    if (next < 0) {
        bad.add(step + 1);
    }
}

template <class Method>
SB_DEVICE void fill_pair(const region_job<Method> &job, uint64_t step, sb_tally &bad) {
    /* An odd step out is done twice. */
    const bool two = step + 1 < job.steps;
    region_offsets at[2];
    region_element pair[2];
    int64_t origin, picks[] = {SB_NO_PICK, SB_NO_PICK};
    const bool inside = job.origin.read(origin);
    SB_UNROLL
    for (int i = 0; i < 2; i++) {
        pair[i].step = step + (i && two);
        job.keys.grid.locate(job.first_step + pair[i].step, at[i]);
        pair[i].logical = origin + at[i][SB_SLOT_LOGICAL];
    }
    if (Method::DRAWS) {
        draw_pair(job.keys, at, pair);
    }
    if (inside) {
        picks[0] = job.method.pick(pair[0]);
        picks[1] = job.method.pick(pair[1]);
    }
    char *first = job.keys.output() + at[0][SB_SLOT_OUTPUT],
         *second = job.keys.output() + at[1][SB_SLOT_OUTPUT];
    if (job.wide && second == first + 8 && reinterpret_cast<uintptr_t>(first) % 16 == 0) {
        *reinterpret_cast<longlong2 *>(first) = {picks[0], picks[1]};
    } else {
        sb_write_integer(sb_type(job.type), first, picks[0]);
        sb_write_integer(sb_type(job.type), second, picks[1]);
    }
    count_bad(job.first_step + step, picks[0], two ? picks[1] : 0, bad);
}

template <class Method>
__global__ void __launch_bounds__(SB_THREADS)
    region_kernel(const __grid_constant__ region_job<Method> job) {
    sb_tally bad;
    if (2 * sb_thread_number() < job.steps) {
        fill_pair(job, 2 * sb_thread_number(), bad);
    }
    sb_report(job.status, bad);
}

template <class Method>
region_job<Method> describe_region(const sb_job *job, const Method &method, uint64_t first_step,
                                   uint64_t steps) {
    region_job<Method> described = {method,
                                    first_step,
                                    steps,
                                    job->type,
                                    sb_type_size(sb_type(job->type)) == 8,
                                    sb_status::of(job)};
    described.origin.set(job);
    described.keys.set(job);
    return described;
}

template <class Method> int launch_region(const sb_job *job, region_job<Method> described) {
    return sb_launch(region_kernel<Method>, sb_divide_up(described.steps, 2 * SB_THREADS), job,
                     described);
}

} // namespace
