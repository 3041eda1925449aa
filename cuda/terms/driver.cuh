/* The term driver. A warp takes a span, and its threads are the span's accumulators. Each block
 * leaves its sums in the workspace, and one more block adds those. */

#include "cuda/teams.cuh"
#include "moves.cuh"

namespace {

constexpr int WARPS = SB_THREADS / SB_WARP;
constexpr int MAX_BLOCKS = SB_MAX_SPANS / WARPS;
constexpr int RESIDENT_BLOCKS = 4; /* for each multiprocessor, which leaves a thread 64 registers */

/* Neighbouring pairs, level by level. */
template <int Count, class Value> SB_DEVICE Value add_tree(const Value *values) {
    if constexpr (Count == 1) {
        return values[0];
    } else {
        return add_tree<Count / 2>(values) + add_tree<Count / 2>(values + Count / 2);
    }
}

SB_DEVICE sb_real partial_of(const sb_real (&terms)[OWN]) {
    sb_real columns[PACK];
    SB_UNROLL
    for (int i = 0; i < PACK; i++) {
        columns[i] = terms[i] + terms[PACK + i];
    }
    return add_tree<PACK>(columns);
}

/* A thread's work on its span. */
struct worker {
    const term_job &job;
    const char *room;
    sb_real uniform[SB_TERM_ARGS];
    sb_divisor divisor;
    sb_real scale;                     /* where weight and upstream are uniform */
    bool plain_setting, plain_weights; /* they are uniform, valid and hide nothing */
    double sums[SUMS] = {0, 0};
    sb_tally bad;

    __device__ __forceinline__ worker(const term_job &given, const char *own_room)
        : job(given), room(own_room) {
        SB_UNROLL
        for (int arg = 0; arg < SB_TERM_ARGS; arg++) {
            const stream &from = job.streams[arg];
            uniform[arg] =
                from.kind == UNIFORM ? sb_read_as<sb_real>(from.type, from.data) : from.scalar;
        }
        divisor = job.summed ? job.summed->divisor : job.plain.divisor;
        scale = sb_term_scale(uniform[SB_TERM_WEIGHT], uniform[SB_TERM_UPSTREAM], divisor);
        plain_setting = !is_staged(SB_TERM_SETTING) && is_valid(uniform[SB_TERM_SETTING]);
        plain_weights = !is_staged(SB_TERM_WEIGHT) && !is_staged(SB_TERM_UPSTREAM) &&
                        uniform[SB_TERM_WEIGHT] != 0 && sb_is_finite(scale);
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
        const int64_t index = first + at;
        const bool whole = start + SB_TERM_STEP <= count;
        sb_real preds[OWN], targets[OWN], values[OWN], slopes[OWN];
        read(SB_TERM_PRED, at, preds);
        read(SB_TERM_TARGET, at, targets);
        if (!plain_setting || job.by_target || !evaluate_in_haste(preds, targets, values, slopes)) {
            evaluate_with_care(at, preds, targets, values, slopes);
        }
        if (plain_weights && whole && !has_nan(values)) {
            weigh_plainly(values, slopes);
        } else {
            weigh(index, at, count - at, whole, values, slopes);
        }
        if (job.wanted[LOSSES]) {
            sums[LOSSES] += partial_of(values);
        } else {
            write_step(job, SB_TERM_LOSS, index, whole, values);
        }
        if (has_gradient()) {
            write_step(job, SB_TERM_GRADIENT, index, whole, slopes);
        }
    }

  private:
    __device__ __forceinline__ bool has_gradient() const {
        return job.streams[SB_TERM_GRADIENT].kind != ABSENT;
    }

    /* A float32 product that is NaN has our bits already. */
    SB_DEVICE sb_real canonical_product(sb_real product) {
        return SB_BITS == 32 ? product : sb_canonical(product);
    }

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
                sums[SHARES] += partial_of(shares);
            }
        };
        const bool whole = count % SB_TERM_STEP == 0;
        if (whole && weights.staged_type == SB_OWN_TYPE) {
            add_each([&](int at, sb_real(&own)[OWN]) {
                load_step(SB_OWN_TYPE, room + weights.place + at * sizeof(sb_real), own);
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
        const char *source = room + own * size;
        char *gradients = job.streams[SB_TERM_GRADIENT].data + (first + own) * size;
        int at = 0;
#pragma unroll 1
        for (; at + SB_TERM_STEP <= count; at += SB_TERM_STEP) {
            sb_real preds[OWN], targets[OWN], values[OWN], slopes[OWN];
            load_step(Type, source + at * size, preds);
            load_step(Type, source + at * size + job.streams[SB_TERM_TARGET].place, targets);
            const bool usual = evaluate_in_haste(preds, targets, values, slopes);
            weigh_plainly(values, slopes);
            const sb_real partial = partial_of(values);
            if (__any_sync(SB_ALL_LANES, !usual | sb_is_nan(partial))) {
                break;
            }
            sums[LOSSES] += partial;
            if (!job.wanted[LOSSES]) {
                const int64_t offset = (first + (own + at)) * sizeof(sb_real);
                store_step(SB_OWN_TYPE, job.streams[SB_TERM_LOSS].data + offset, values);
            }
            if (WithGradient) {
                store_step(Type, gradients + at * size, slopes);
            }
        }
        return at;
    }

    __device__ __forceinline__ bool is_staged(int arg) const {
        return job.streams[arg].kind >= DENSE;
    }

    __device__ __forceinline__ bool is_valid(sb_real setting) const {
        return setting >= job.lowest && setting <= job.highest;
    }

    __device__ __forceinline__ void read(int arg, int at, sb_real (&values)[OWN]) const {
        read_step(job.streams[arg], uniform[arg], room, at, values);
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

    SB_DEVICE bool has_nan(const sb_real (&values)[OWN]) {
        bool found = false;
        for (const sb_real value : values) {
            found |= sb_is_nan(value);
        }
        return found;
    }

    /* For a plain setting and slopes by the prediction. Returns whether that was care enough. */
    __device__ __forceinline__ bool evaluate_in_haste(const sb_real *preds, const sb_real *targets,
                                                      sb_real *values, sb_real *slopes) const {
        bool unusual = false;
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            sb_term_args args = {preds[i], targets[i], uniform[SB_TERM_SETTING], true, unusual};
            const sb_term made = term(&args);
            unusual = args.unusual;
            values[i] = made.value;
            slopes[i] = made.by_pred;
        }
        return !unusual;
    }

    __device__ __forceinline__ void evaluate_with_care(int at, const sb_real *preds,
                                                       const sb_real *targets, sb_real *values,
                                                       sb_real *slopes) const {
        sb_real settings[OWN];
        read(SB_TERM_SETTING, at, settings);
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            sb_term_args args = {preds[i], targets[i], settings[i], false, false};
            const sb_term made = term(&args);
            values[i] = is_valid(settings[i]) ? made.value : sb_nan();
            slopes[i] = job.by_target ? made.by_target : made.by_pred;
        }
    }

    __device__ __forceinline__ void weigh_plainly(sb_real *values, sb_real *slopes) const {
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            values[i] *= uniform[SB_TERM_WEIGHT];
            slopes[i] = canonical_product(slopes[i] * scale);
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
            flawed |= sb_weigh_term(weights[i], own_scale, &values[i], &slopes[i]) ? 1U << i : 0;
            slopes[i] = canonical_product(slopes[i]);
        }
        if (flawed) {
            bad.add(index + distance_to(__ffs(flawed) - 1));
            bad.count += __popc(flawed) - 1;
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                values[i] = flawed >> i & 1 ? sb_nan() : values[i];
                slopes[i] = flawed >> i & 1 ? sb_nan() : slopes[i];
            }
        }
    }
};

/* One thread calls this, with the sums over all elements that the job wants. */
__device__ __noinline__ void finish(const term_job &job, double losses, double shares) {
    if (job.weights_only) {
        *job.workspace = {shares, sb_divisor_of(shares)};
        return;
    }
    const double known = job.summed ? job.summed->denominator : job.plain.denominator;
    *reinterpret_cast<sb_real *>(job.reduced) =
        sb_reduced_loss(losses, job.wanted[SHARES] ? shares : known);
}

/* The warps meet in their rooms, since a block may have no further shared memory. */
SB_DEVICE void leave_sums(const term_job &job, double (&sums)[SUMS], char (*rooms)[ROOM]) {
    sb_team_sum(SB_WARP, sums);
    __syncwarp();
    if (lane_of_thread() == 0) {
        memcpy(__builtin_assume_aligned(rooms[threadIdx.x / SB_WARP], CHUNK), sums, sizeof sums);
    }
    __syncthreads();
    if (threadIdx.x >= SB_WARP) {
        return;
    }
    memcpy(sums, __builtin_assume_aligned(rooms[threadIdx.x % WARPS], CHUNK), sizeof sums);
    sb_team_sum(WARPS, sums);
    if (threadIdx.x == 0 && gridDim.x == 1) {
        finish(job, sums[LOSSES], sums[SHARES]);
    } else if (threadIdx.x == 0) {
        job.block_sums[LOSSES][blockIdx.x] = sums[LOSSES];
        job.block_sums[SHARES][blockIdx.x] = sums[SHARES];
    }
}

__global__ void __launch_bounds__(SB_THREADS, RESIDENT_BLOCKS)
    term_kernel(const __grid_constant__ term_job job) {
    __shared__ __align__(CHUNK) char rooms[WARPS][ROOM];
    const int warp = __shfl_sync(SB_ALL_LANES, threadIdx.x / SB_WARP, 0);
    worker self(job, rooms[warp]);
    int64_t first = (int64_t{blockIdx.x} * WARPS + warp) * job.span;
    for (const int64_t end = min(first + job.span, job.count); first < end; first += job.batch) {
        const int count = static_cast<int>(min(end - first, int64_t{job.batch}));
        stage_batch(job, first, count, rooms[warp]);
        if (job.wanted[SHARES]) {
            self.add_shares(count);
        }
        int start = job.weights_only ? count : self.do_plain_steps(first, count);
#pragma unroll 1
        for (; start < count; start += SB_TERM_STEP) {
            self.do_step(first, start, count);
        }
    }
    sb_report(job.status, self.bad);
    if (job.reduction != SB_REDUCE_NONE) {
        leave_sums(job, self.sums, rooms);
    }
}

__global__ void __launch_bounds__(SB_THREADS) total_kernel(const __grid_constant__ term_job job) {
    constexpr int EACH = MAX_BLOCKS / SB_THREADS;
    double sums[SUMS];
    SB_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        double own[EACH];
        SB_UNROLL
        for (int i = 0; i < EACH; i++) {
            const unsigned block = threadIdx.x * EACH + i;
            own[i] = job.wanted[sum] && block < job.blocks ? job.block_sums[sum][block] : 0;
        }
        sums[sum] = add_tree<EACH>(own);
    }
    sb_team_sum(SB_THREADS, sums);
    if (threadIdx.x == 0) {
        finish(job, sums[LOSSES], sums[SHARES]);
    }
}

unsigned blocks_for(const sb_job *job) {
    const int64_t count = job->loop->count;
    return static_cast<unsigned>(sb_divide_up(count, sb_term_span(count) * WARPS));
}

size_t workspace_size(const sb_job *job) {
    const bool needed =
        sb_divides_by_weights(job) || (job->reduction != SB_REDUCE_NONE && blocks_for(job) > 1);
    return needed ? sizeof(term_workspace) + SUMS * blocks_for(job) * sizeof(double) : 0;
}

int launch_pass(const sb_job *job, const sb_term_call &call, term_job &described) {
    describe_streams(job, call, described);
    const int error = sb_launch(term_kernel, described.blocks, job, described);
    return error || described.blocks == 1 || job->reduction == SB_REDUCE_NONE
               ? error
               : sb_launch(total_kernel, 1, job, described);
}

void describe(const sb_job *job, const sb_term_call &call, term_job &out) {
    const bool with_gradient = call.slots[SB_TERM_GRADIENT] != SB_NO_SLOT;
    out.count = job->loop->count;
    out.span = sb_term_span(out.count);
    out.reduction = job->reduction;
    out.by_target = call.by_target;
    out.wanted[LOSSES] = false;
    out.wanted[SHARES] = sb_divides_by_weights(job);
    out.weights_only = out.wanted[SHARES] && with_gradient;
    out.lowest = call.lowest;
    out.highest = call.highest;
    out.plain.denominator = sb_plain_denominator(job);
    out.plain.divisor = sb_divisor_of(with_gradient ? out.plain.denominator : 1);
    out.summed = nullptr;
    out.workspace = static_cast<term_workspace *>(job->workspace);
    out.blocks = blocks_for(job);
    out.block_sums[LOSSES] = reinterpret_cast<double *>(out.workspace + 1);
    out.block_sums[SHARES] = out.block_sums[LOSSES] + out.blocks;
    out.reduced = job->operands[job->rows.per_row].data;
    out.status = sb_status::of(job);
    describe_axes(job->loop, call, out);
}

int launch_terms(const sb_job *job) {
    const bool reduced = job->reduction != SB_REDUCE_NONE;
    if (job->loop->count == 0) {
        return !reduced ? cudaSuccess
                        : cudaMemsetAsync(job->operands[job->rows.per_row].data, 0, sizeof(sb_real),
                                          static_cast<cudaStream_t>(job->stream));
    }
    const sb_term_call call = sb_read_term_call(job);
    term_job described;
    describe(job, call, described);
    if (described.weights_only) {
        if (const int error = launch_pass(job, call, described)) {
            return error;
        }
        described.weights_only = described.wanted[SHARES] = false;
        described.summed = described.workspace;
    }
    described.wanted[LOSSES] = reduced;
    return launch_pass(job, call, described);
}

const sb_cuda_entry entry = {sizeof entry, workspace_size, launch_terms};

} // namespace
