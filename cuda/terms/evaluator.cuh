/* How a thread evaluates terms, wherever their arguments come from. */
#pragma once

#include "job.cuh"

namespace {

struct evaluator {
    const term_job &job;
    sb_real uniform[SB_TERM_ARGS];
    sb_divisor divisor;
    bool plain_setting; /* it is uniform and valid */
    sb_real scale;      /* where weight and upstream are uniform */
    bool plain_weights; /* they are uniform, valid and hide nothing */

    __device__ __forceinline__ explicit evaluator(const term_job &given) : job(given) {
        SB_UNROLL
        for (int arg = 0; arg < SB_TERM_ARGS; arg++) {
            const stream &from = job.streams[arg];
            uniform[arg] =
                from.kind == UNIFORM ? sb_read_as<sb_real>(from.type, from.data) : from.scalar;
        }
        /* The shuffle tells the compiler that a branch on the setting keeps a warp together. */
        uniform[SB_TERM_SETTING] = __shfl_sync(SB_ALL_LANES, uniform[SB_TERM_SETTING], 0);
        divisor = has_gradient() ? job.totals.divisor() : job.totals.known.divisor;
        plain_setting = !is_staged(SB_TERM_SETTING) &&
                        (SB_SETTINGS == 1 || !is_staged(SB_TERM_SECOND_SETTING)) &&
                        are_valid(uniform[SB_TERM_SETTING], uniform[SB_TERM_SECOND_SETTING]);
        scale = sb_term_scale(uniform[SB_TERM_WEIGHT], uniform[SB_TERM_UPSTREAM], divisor);
        plain_weights = !is_staged(SB_TERM_WEIGHT) && !is_staged(SB_TERM_UPSTREAM) &&
                        uniform[SB_TERM_WEIGHT] != 0 && sb_is_finite(scale);
    }

    __device__ __forceinline__ bool has_losses() const {
        return job.streams[SB_TERM_LOSS].kind != ABSENT;
    }

    __device__ __forceinline__ bool has_gradient() const {
        return job.streams[SB_TERM_GRADIENT].kind != ABSENT;
    }

    __device__ __forceinline__ bool is_staged(int arg) const {
        return job.streams[arg].kind >= DENSE;
    }

    __device__ __forceinline__ bool is_valid(int number, sb_real setting) const {
        return number >= SB_SETTINGS || sb_in_domain(job.domains[number], setting);
    }

    __device__ __forceinline__ bool are_valid(sb_real setting, sb_real second_setting) const {
        return is_valid(0, setting) && is_valid(1, second_setting);
    }

    /* For a plain setting and slopes by the prediction. Returns whether that was care enough. */
    __device__ __forceinline__ bool evaluate_fast(const sb_real *preds, const sb_real *targets,
                                                  sb_real *values, sb_real *slopes) const {
        bool unusual = false;
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            sb_term_args args = {preds[i],
                                 targets[i],
                                 uniform[SB_TERM_SETTING],
                                 uniform[SB_TERM_SECOND_SETTING],
                                 unusual,
                                 true,
                                 job.checked,
                                 job.backward};
            const sb_term made = term(&args);
            unusual = args.unusual;
            values[i] = made.value;
            slopes[i] = made.by_pred;
        }
        return !unusual;
    }

    /* For any setting, and either slope. */
    __device__ __forceinline__ void evaluate_one(sb_real pred, sb_real target, sb_real setting,
                                                 sb_real second_setting, sb_real &value,
                                                 sb_real &slope) const {
        sb_term_args args = {pred,  target, setting,     second_setting,
                             false, false,  job.checked, job.backward};
        const sb_term made = term(&args);
        value = are_valid(setting, second_setting) ? made.value : sb_nan();
        slope = job.by_target ? made.by_target : made.by_pred;
    }

    /* A float32 product that is NaN has our bits already. */
    SB_DEVICE sb_real canonical_product(sb_real product) {
        return SB_BITS == 32 ? product : sb_canonical(product);
    }

    SB_DEVICE bool has_nan(const sb_real *values) {
        bool found = false;
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            found |= sb_is_nan(values[i]);
        }
        return found;
    }

    __device__ __forceinline__ void weigh_plainly(sb_real *values, sb_real *slopes) const {
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            values[i] *= uniform[SB_TERM_WEIGHT];
            slopes[i] = canonical_product(slopes[i] * scale);
        }
    }

    /* Why a term is bad, where argument(number) gives its arguments. */
    template <class Argument>
    __device__ __forceinline__ int cause_of(Argument argument, bool nan_value) const {
        const sb_term_facts facts = {
            sb_is_finite(argument(SB_TERM_PRED)),   sb_is_finite(argument(SB_TERM_TARGET)),
            is_valid(0, argument(SB_TERM_SETTING)), is_valid(1, argument(SB_TERM_SECOND_SETTING)),
            sb_is_finite(argument(SB_TERM_WEIGHT)), nan_value};
        return sb_term_cause(job.slots, facts);
    }
};

} // namespace
