/* What a thread makes of the steps of a batch. */
#pragma once

#include "evaluator.cuh"
#include "steps.cuh"
#include "sums.cuh"

namespace {

struct worker : evaluator {
    char *buffer;
    double sums[SB_TOTALS] = {0, 0};
    sb_tally bad;

    __device__ __forceinline__ worker(const term_job &given, char *own_buffer)
        : evaluator(given), buffer(own_buffer) {
    }

    __device__ __forceinline__ void add_shares(int count) {
        if (job.reduction == SB_REDUCE_MEAN) {
            add_shares_for(SB_REDUCE_MEAN, count);
        } else {
            add_shares_for(SB_REDUCE_MEAN_NONZERO, count);
        }
    }

    /* Does the steps of a batch for as long as they need no decision, and returns how far
     * it came. */
    __device__ __forceinline__ int do_plain_steps(int64_t first, int count) {
        if (!plain_setting || !plain_weights || job.by_target) {
            return 0;
        }
        if constexpr (SB_BITS == 32) {
            if (job.plain_type == SB_BFLOAT16) {
                return do_plain_steps_in<SB_BFLOAT16>(first, count);
            }
            if (job.plain_type == SB_FLOAT16) {
                return do_plain_steps_in<SB_FLOAT16>(first, count);
            }
        }
        return job.plain_type == SB_OWN_TYPE ? do_plain_steps_in<SB_OWN_TYPE>(first, count) : 0;
    }

    /* The step that starts at element `start` of a batch. */
    __device__ __forceinline__ void do_step(int64_t first, int start, int count) {
        const int at = start + lane_of_thread() * PACK;
        const bool whole = start + SB_TERM_STEP <= count;
        sb_real preds[OWN], targets[OWN], values[OWN], slopes[OWN];
        read(SB_TERM_PRED, at, preds);
        read(SB_TERM_TARGET, at, targets);
        if (!plain_setting || job.by_target || !evaluate_fast(preds, targets, values, slopes)) {
            evaluate_with_care(at, preds, targets, values, slopes);
        }
        if (plain_weights && whole && !has_nan(values)) {
            weigh_plainly(values, slopes);
        } else {
            weigh(first + at, at, count - at, whole, values, slopes);
        }
        if (job.totals.wanted[SB_LOSSES]) {
            sums[SB_LOSSES] += partial_of(values);
        } else if (has_losses()) {
            write_step(job, SB_TERM_LOSS, first + start, whole, buffer, values);
        }
        if (has_gradient()) {
            write_step(job, SB_TERM_GRADIENT, first + start, whole, buffer, slopes);
        }
    }

  private:
    /* The commonest kinds of weights have loops of their own, with no decision inside. */
    __device__ __forceinline__ void add_shares_for(sb_reduction reduction, int count) {
        const stream &weights = job.streams[SB_TERM_WEIGHT];
        const auto add_each = [&](auto read_at) {
#pragma unroll 1
            for (int start = 0; start < count; start += SB_TERM_STEP) {
                sb_real shares[OWN];
                read_at(start + lane_of_thread() * PACK, shares);
                for (sb_real &share : shares) {
                    share = sb_term_share(reduction, share);
                }
                sums[SB_SHARES] += partial_of(shares);
            }
        };
        const bool whole = count % SB_TERM_STEP == 0;
        if (whole && weights.staged_type == SB_OWN_TYPE) {
            add_each([&](int at, sb_real(&own)[OWN]) {
                load_step(SB_OWN_TYPE, buffer + weights.place + at * sizeof(sb_real), own);
            });
        } else if (whole && !is_staged(SB_TERM_WEIGHT)) {
            add_each([&](int, sb_real(&own)[OWN]) { fill_step(uniform[SB_TERM_WEIGHT], own); });
        } else {
            add_each([&](int at, sb_real(&own)[OWN]) { read_weights(at, count - at, whole, own); });
        }
    }

    template <int Type> __device__ __forceinline__ int do_plain_steps_in(int64_t first, int count) {
        return has_gradient() ? run_plainly<Type, true>(first, count)
                              : run_plainly<Type, false>(first, count);
    }

    template <int Type, bool WithGradient>
    __device__ __forceinline__ int run_plainly(int64_t first, int count) {
        const int size = sb_packed_size(Type), own = lane_of_thread() * PACK;
        const char *source = buffer + own * size;
        char *gradients = job.streams[SB_TERM_GRADIENT].data + (first + own) * size;
        int at = 0;
#pragma unroll 1
        for (; at + SB_TERM_STEP <= count; at += SB_TERM_STEP) {
            sb_real preds[OWN], targets[OWN], values[OWN], slopes[OWN];
            load_step(Type, source + at * size, preds);
            load_step(Type, source + at * size + job.streams[SB_TERM_TARGET].place, targets);
            const bool usual = evaluate_fast(preds, targets, values, slopes);
            weigh_plainly(values, slopes);
            const sb_real partial = add_terms<sb_real>(values);
            if (__any_sync(SB_ALL_LANES, !usual | !sb_is_finite(partial))) {
                break;
            }
            sums[SB_LOSSES] += partial;
            if (has_losses()) {
                const int64_t offset = (first + (own + at)) * sizeof(sb_real);
                store_step(SB_OWN_TYPE, job.streams[SB_TERM_LOSS].data + offset, values);
            }
            if (WithGradient) {
                store_step(Type, gradients + at * size, slopes);
            }
        }
        return at;
    }

    __device__ __forceinline__ void read(int arg, int at, sb_real (&values)[OWN]) const {
        read_step(job.streams[arg], uniform[arg], buffer, at, values);
    }

    /* A zero weight hides what lies past the end, which is `left` elements from `at`. */
    __device__ __forceinline__ void read_weights(int at, int left, bool whole,
                                                 sb_real (&weights)[OWN]) const {
        read(SB_TERM_WEIGHT, at, weights);
        if (!whole) {
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                weights[i] = distance_to(i) < left ? weights[i] : 0;
            }
        }
    }

    __device__ __forceinline__ void evaluate_with_care(int at, const sb_real *preds,
                                                       const sb_real *targets, sb_real *values,
                                                       sb_real *slopes) const {
        sb_real settings[OWN], second_settings[OWN] = {};
        read(SB_TERM_SETTING, at, settings);
        if (SB_SETTINGS > 1) {
            read(SB_TERM_SECOND_SETTING, at, second_settings);
        }
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            evaluate_one(preds[i], targets[i], settings[i], second_settings[i], values[i],
                         slopes[i]);
        }
    }

    /* One of this thread's elements, read alone so that the rare path needs few registers. */
    __device__ __forceinline__ sb_real read_one(int arg, int at) const {
        const stream &from = job.streams[arg];
        const char *source = buffer + from.place + at * from.staged_size;
        return !is_staged(arg)               ? uniform[arg]
               : from.staged_type == SB_BOOL ? *source != 0
               : sb_is_half(from.staged_type)
                   ? sb_read_as<sb_real>(from.staged_type == SB_FLOAT16 ? SB_FLOAT16 : SB_BFLOAT16,
                                         source)
                   : *reinterpret_cast<const sb_real *>(source);
    }

    __device__ __forceinline__ void tally(int64_t index, int at, unsigned flawed,
                                          const sb_real (&values)[OWN]) {
        unsigned nans = 0;
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            nans |= sb_is_nan(values[i]) ? 1U << i : 0;
        }
#pragma unroll 1
        for (; flawed; flawed &= flawed - 1) {
            const int i = __ffs(flawed) - 1, own = at + distance_to(i);
            const auto argument = [&](int arg) { return read_one(arg, own); };
            bad.add(index + distance_to(i), cause_of(argument, nans >> i & 1));
        }
    }

    __device__ __forceinline__ void weigh(int64_t index, int at, int left, bool whole,
                                          sb_real (&values)[OWN], sb_real (&slopes)[OWN]) {
        sb_real weights[OWN], upstreams[OWN];
        read_weights(at, left, whole, weights);
        read(SB_TERM_UPSTREAM, at, upstreams);
        unsigned flawed = 0;
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            const sb_real own_scale = sb_term_scale(weights[i], upstreams[i], divisor);
            flawed |=
                sb_weigh_term(weights[i], own_scale, false, &values[i], &slopes[i]) ? 1U << i : 0;
            slopes[i] = canonical_product(slopes[i]);
        }
        if (flawed) {
            tally(index, at, flawed, values);
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                values[i] = flawed >> i & 1 ? sb_nan() : values[i];
                slopes[i] = flawed >> i & 1 ? sb_nan() : slopes[i];
            }
        }
    }
};

} // namespace
