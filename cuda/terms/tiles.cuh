/* Tensors whose lines lie side by side in memory, as those of a transposed matrix do. Neighbouring
 * lanes take neighbouring lines, and so read and write neighbours. Only the losses go through
 * shared memory, from where warps add them in the order of drivers/term_job.h.
 *
 * Where lines are short, a block's tile is a run of whole spans. Otherwise it is a stack of lines,
 * each with the spans that start in one window of columns, and is taken in pieces a step wide. */
#pragma once

#include "cuda/clusters.cuh"
#include "cuda/floats.cuh"
#include "evaluator.cuh"
#include "steps.cuh"
#include "sums.cuh"

namespace {

/* A line of a stack keeps the losses of two steps, since its steps may straddle the pieces. */
constexpr int STACK = 32, RING = 2 * SB_TERM_STEP, TILE = STACK * RING;

/* Spare entries keep the same column of different lines in different banks. */
__host__ __device__ constexpr unsigned padded(unsigned slot) {
    return slot + slot / 32 + slot / 1024;
}

/* Elements in row-major order. The host has seen to it that their numbers fit. */
struct index_range {
    int begin, end;
};

/* What a block takes of one line at a time. */
struct line_part {
    int line, column, first, count;
    int lead;            /* columns from where the tile's lines start together */
    int reach;           /* columns to the end of all that the block takes of the line */
    unsigned base, mask; /* the loss of element i has the slot base + (i & mask) */
};

struct tile {
    const term_job &job;
    const int count, span, length; /* of the job, a span and a line */
    int first_line, first_column, lines;

    __device__ __forceinline__ explicit tile(const term_job &given)
        : job(given), count(given.count), span(given.span), length(given.line) {
        if (is_stack()) {
            first_line = blockIdx.x % job.tiling.stacks * STACK;
            first_column = blockIdx.x / job.tiling.stacks * job.tiling.width;
            lines = min(job.tiling.lines - first_line, STACK);
        } else {
            first_line = blockIdx.x * TILE / length;
            first_column = 0;
            lines = (whole().end - 1U) / length - first_line + 1;
        }
    }

    __device__ __forceinline__ bool is_stack() const {
        return job.tiling.width > 0;
    }

    /* The last span of a stack's line may run on into the next line. That is a second part. */
    __device__ __forceinline__ int parts(int piece) const {
        return is_stack() && first_column + (piece + 1) * SB_TERM_STEP > length ? 2 * lines : lines;
    }

    __device__ __forceinline__ line_part part(int number, int piece) const {
        const bool runs_on = number >= lines;
        const int own = runs_on ? number - lines : number, line = first_line + own + runs_on;
        const int start = line * length, from = start_of(own, piece);
        const index_range owned = is_stack() ? spans_of(own) : whole();
        const int together = max(from, start), begin = max(together, owned.begin);
        const int last = start + min(length, owned.end - start);
        const int end = is_stack() ? min(last, from + SB_TERM_STEP) : last;
        return {line,
                begin - start,
                begin,
                end - begin,
                begin - together,
                last - begin,
                is_stack() ? own * RING : 0U,
                is_stack() ? RING - 1U : TILE - 1U};
    }

    /* Adds the steps that a piece has completed to the accumulators of a stack's line, or of a
     * tile's span. */
    __device__ __forceinline__ void add_steps(int own, int piece, const sb_real *losses,
                                              double &accumulator) const {
        index_range steps = {};
        if (!is_stack()) {
            steps.begin = whole().begin + own * span;
            steps.end = min(steps.begin + span, whole().end);
        } else if (own < lines) {
            const int step = start_of(own, piece) & -SB_TERM_STEP;
            const index_range owned = spans_of(own);
            steps = {max(step, owned.begin), min(step + SB_TERM_STEP, owned.end)};
        }
#pragma unroll 1
        for (int step = steps.begin; step < steps.end; step += SB_TERM_STEP) {
            const int at = lane_of_thread() * PACK, next = step + SB_TERM_STEP;
            const unsigned slot = is_stack() ? own * RING + (step & (RING - 1)) : step & (TILE - 1);
            const sb_real *first = losses + padded(slot + at);
            sb_real terms[OWN];
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                terms[i] = distance_to(i) < count - step - at ? first[padded(distance_to(i))] : 0;
            }
            accumulator += partial_of(terms);
            if ((next & (span - 1)) == 0 || next >= count) {
                double sum[] = {accumulator};
                sb_team_sum(SB_WARP, sum);
                if (lane_of_thread() == 0) {
                    job.tiling.span_sums[step >> (__ffs(span) - 1)] = sum[0];
                }
                accumulator = 0;
            }
        }
    }

  private:
    __device__ __forceinline__ index_range whole() const {
        const int begin = blockIdx.x * TILE;
        return {begin, min(begin + TILE, count)};
    }

    __device__ __forceinline__ int start_of(int line, int piece) const {
        return (first_line + line) * length + first_column + piece * SB_TERM_STEP;
    }

    /* Where nothing is summed, the window's own columns will do. */
    __device__ __forceinline__ index_range spans_of(int line) const {
        const int unit = job.totals.are_wanted() ? span : 1, begin = start_of(line, 0);
        const int end = begin + min(job.tiling.width, length - first_column);
        return {(begin + unit - 1) & -unit, min((end + unit - 1) & -unit, count)};
    }
};

struct weighed_term {
    sb_real value, slope;
    int cause; /* or -1 for a good term */
};

__device__ __noinline__ weighed_term weigh_with_care(evaluator self, sb_real pred, sb_real target,
                                                     sb_real weight) {
    const sb_real *uniform = self.uniform;
    const sb_real scale = sb_term_scale(weight, uniform[SB_TERM_UPSTREAM], self.divisor);
    sb_real value, slope;
    self.evaluate_one(pred, target, uniform[SB_TERM_SETTING], uniform[SB_TERM_SECOND_SETTING],
                      value, slope);
    if (!sb_weigh_term(weight, scale, false, &value, &slope)) {
        return {value, slope, -1};
    }
    const auto argument = [&](int arg) {
        return arg == SB_TERM_PRED     ? pred
               : arg == SB_TERM_TARGET ? target
               : arg == SB_TERM_WEIGHT ? weight
                                       : uniform[arg];
    };
    return {sb_nan(), sb_nan(), self.cause_of(argument, sb_is_nan(value))};
}

/* One tensor's elements in a line's part. */
struct line_stream {
    const term_job &job;
    const int operand;
    char *first = nullptr;

    __device__ __forceinline__ line_stream(const term_job &given, int number, const line_part &part)
        : job(given), operand(number) {
        if (is_tensor()) {
            first = seek(job, operand, part.line, 1).at + part.column * stride();
        }
    }

    __device__ __forceinline__ void load(int at, int live, sb_real uniform,
                                         sb_real (&values)[OWN]) const {
        const int type = job.streams[operand].type;
        if (!is_tensor()) {
            fill_step(uniform, values);
        } else if (has_packs()) {
            sb_load_floats<PACK>(type, live / PACK, walk(at, PACK), values);
        } else {
            sb_load_floats<1>(type, live, walk(at, 1), values);
        }
    }

    __device__ __forceinline__ void store(int at, int live, const sb_real (&values)[OWN]) const {
        const int type = operand == SB_TERM_LOSS ? SB_OWN_TYPE : job.streams[operand].type;
        if (is_tensor() && has_packs()) {
            sb_store_floats<PACK>(type, live / PACK, walk(at, PACK), values);
        } else if (is_tensor()) {
            sb_store_floats<1>(type, live, walk(at, 1), values);
        }
    }

    __device__ __forceinline__ void prefetch(int at) const {
        if (is_tensor()) {
            sb_prefetch(first + at * stride());
        }
    }

  private:
    __device__ __forceinline__ bool is_tensor() const {
        return job.streams[operand].kind >= DENSE;
    }

    __device__ __forceinline__ bool has_packs() const {
        return job.tiling.packs && job.streams[operand].kind != SCATTERED;
    }

    __device__ __forceinline__ int64_t stride() const {
        return job.axes[0].stride[operand];
    }

    struct walker {
        char *next;
        int64_t step;

        __device__ __forceinline__ char *operator()() {
            next += step;
            return next - step;
        }
    };

    __device__ __forceinline__ walker walk(int at, int columns) const {
        return {first + at * stride(), columns * stride()};
    }
};

struct tile_worker : evaluator {
    using evaluator::evaluator;
    sb_tally bad;

    /* A thread takes OWN neighbouring columns at a time, in turn with the line's other threads. */
    __device__ __forceinline__ void do_part(const line_part &part, int member, int members,
                                            sb_real *losses) {
        const line_stream pred(job, SB_TERM_PRED, part), target(job, SB_TERM_TARGET, part),
            weight(job, SB_TERM_WEIGHT, part), loss(job, SB_TERM_LOSS, part),
            gradient(job, SB_TERM_GRADIENT, part);
#pragma unroll 1
        for (int from = member * OWN - part.lead; from < part.count; from += members * OWN) {
            const int at = max(from, 0), live = min(from + OWN, part.count) - at;
            if (live <= 0) {
                continue;
            }
            sb_real preds[OWN], targets[OWN], weights[OWN], values[OWN], slopes[OWN];
            /* The lanes that share a sector each ask for another of the next turn's columns. */
            const int ahead = from + members * OWN + threadIdx.x % OWN;
            if (ahead < part.reach) {
                pred.prefetch(ahead);
                target.prefetch(ahead);
                weight.prefetch(ahead);
            }
            pred.load(at, live, uniform[SB_TERM_PRED], preds);
            target.load(at, live, uniform[SB_TERM_TARGET], targets);
            weight.load(at, live, uniform[SB_TERM_WEIGHT], weights);
            if (job.weights_only) {
                SB_UNROLL
                for (int i = 0; i < OWN; i++) {
                    values[i] = sb_term_share(job.reduction, weights[i]);
                }
            } else {
                weigh(part.first + at, live, preds, targets, weights, values, slopes);
                loss.store(at, live, values);
                gradient.store(at, live, slopes);
            }
            if (job.totals.are_wanted()) {
                keep(part, at, live, values, losses);
            }
        }
    }

  private:
    SB_DEVICE void keep(const line_part &part, int at, int live, const sb_real *values,
                        sb_real *losses) {
        const unsigned index = part.first + at;
        const auto slot_of = [&](int i) { return padded(part.base + ((index + i) & part.mask)); };
        if (live == OWN && index % OWN == 0) {
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                losses[slot_of(0) + i] = values[i];
            }
            return;
        }
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            if (i < live) {
                losses[slot_of(i)] = values[i];
            }
        }
    }

    __device__ __forceinline__ void weigh(int index, int live, const sb_real *preds,
                                          const sb_real *targets, const sb_real *weights,
                                          sb_real *values, sb_real *slopes) {
        bool usual =
            evaluate_fast(preds, targets, values, slopes) && plain_setting && !job.by_target;
        if (plain_weights) {
            usual &= !has_nan(values);
            weigh_plainly(values, slopes);
        } else {
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                const sb_real own_scale =
                    sb_term_scale(weights[i], uniform[SB_TERM_UPSTREAM], divisor);
                usual &= !sb_weigh_term(weights[i], own_scale, false, &values[i], &slopes[i]);
            }
        }
        if (usual) {
            return;
        }
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            const weighed_term made = weigh_with_care(*this, preds[i], targets[i], weights[i]);
            values[i] = made.value;
            slopes[i] = made.slope;
            if (made.cause >= 0 && i < live) {
                bad.add(index + i, made.cause);
            }
        }
    }
};

__global__ void __launch_bounds__(SB_THREADS, 2) tile_kernel(const __grid_constant__ term_job job) {
    extern __shared__ sb_real losses[];
    const tile own(job);
    tile_worker self(job);
    const int lanes = min(own.lines, SB_THREADS), members = SB_THREADS / lanes;
    const int member = threadIdx.x / lanes, first = threadIdx.x % lanes;
    const int warp = __shfl_sync(SB_ALL_LANES, threadIdx.x / SB_WARP, 0);
    double accumulators[STACK / SB_WARPS] = {};
#pragma unroll 1
    for (int piece = 0; piece < job.tiling.pieces; piece++) {
#pragma unroll 1
        for (int number = first; number < own.parts(piece) && member < members; number += lanes) {
            const line_part part = own.part(number, piece);
            if (part.count > 0) {
                self.do_part(part, member, members, losses);
            }
        }
        if (job.totals.are_wanted()) {
            __syncthreads();
            SB_UNROLL
            for (int i = 0; i < STACK / SB_WARPS; i++) {
                own.add_steps(i * SB_WARPS + warp, piece, losses, accumulators[i]);
            }
            __syncthreads();
        }
    }
    sb_report(job.status, self.bad);
}

constexpr int THREAD_SPANS = 4;

/* Goes on from the spans' sums, of whichever total is wanted. */
__global__ void __launch_bounds__(SB_THREADS) spans_kernel(const __grid_constant__ term_job job) {
    double spans[THREAD_SPANS];
    SB_UNROLL
    for (int i = 0; i < THREAD_SPANS; i++) {
        const int64_t span = sb_thread_number() * THREAD_SPANS + i;
        spans[i] = span * job.span < job.count ? job.tiling.span_sums[span] : 0;
    }
    const double sum = sb_block_sum(sb_add_tree<THREAD_SPANS>(spans));
    if (threadIdx.x == 0) {
        job.totals.leave(blockIdx.x, {sum, sum});
    }
    job.totals.close();
}

/* With fewer elements there would be too few tiles. With shorter lines, a warp of the other kernel
 * has many lines already. */
bool suits_tiles(const sb_job *job, const sb_term_call &call) {
    constexpr int64_t ENOUGH_ELEMENTS = 1 << 20, MOST_ELEMENTS = 3 << 29, SHORTEST_LINE = 16,
                      FEWEST_LINES = 8;
    const sb_loop *loop = job->loop;
    const sb_axis *line = &loop->axes[loop->rank - 1];
    if (loop->rank < 2 || loop->count < ENOUGH_ELEMENTS || loop->count > MOST_ELEMENTS ||
        line->extent < SHORTEST_LINE || line[-1].extent < FEWEST_LINES ||
        (SB_OF_DIFFERENCE && sb_has_wide_pred(job))) {
        return false;
    }
    bool lies_across = false;
    for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
        const int slot = call.slots[operand];
        if (slot == SB_NO_SLOT || access_for(job, slot, operand < SB_TERM_ARGS) == UNIFORM) {
            continue;
        }
        const int type = job->operands[slot].type, size = sb_packed_size(type);
        if ((type != SB_OWN_TYPE && !sb_is_half(type)) ||
            (operand > SB_TERM_TARGET && operand < SB_TERM_ARGS && operand != SB_TERM_WEIGHT)) {
            return false;
        }
        lies_across |= line[-1].stride[slot] == size && std::abs(line->stride[slot]) > size;
    }
    return lies_across;
}

size_t span_sums_size(const sb_job *job) {
    const bool needed =
        job->reduction != SB_REDUCE_NONE && suits_tiles(job, sb_read_term_call(job));
    return needed ? sb_divide_up(job->loop->count, sb_term_span(job->loop->count)) * sizeof(double)
                  : 0;
}

sb_cluster_launch<term_job> tile_launch() {
    return {tile_kernel, 1, padded(TILE) * sizeof(sb_real), 0};
}

bool takes_tiles(const sb_job *job, const sb_term_call &call) {
    return suits_tiles(job, call) && tile_launch().at_once(job) > 0;
}

/* Returns the number of tiles. */
uint64_t describe_tiles(term_job &job) {
    constexpr int64_t ENOUGH_TILES = 512, WIDEST = 1 << 15;
    const int64_t length = job.axes[0].extent;
    const bool sums = job.totals.are_wanted(), skewed = sums && length % job.span != 0;
    term_tiling &tiling = job.tiling;
    tiling.packs = length % PACK == 0;
    if (length < (sums ? job.span : SB_TERM_STEP)) {
        tiling.width = 0;
        tiling.pieces = 1;
        return sb_divide_up(job.count, TILE);
    }
    /* Where spans start in different columns, a window takes one span longer. So it is wide. */
    tiling.width = sums ? job.span : SB_SHORTEST_SPAN;
    while (skewed && tiling.width < min(length, WIDEST) &&
           2 * ENOUGH_TILES * STACK * tiling.width <= job.count) {
        tiling.width *= 2;
    }
    tiling.lines = job.count / length;
    tiling.stacks = sb_divide_up(tiling.lines, STACK);
    tiling.pieces =
        sb_divide_up(min(int64_t{tiling.width}, length) + (skewed ? job.span : 0), SB_TERM_STEP);
    return tiling.stacks * sb_divide_up(length, tiling.width);
}

int launch_tiles(const sb_job *job, term_job &described) {
    const int error = tile_launch().run(describe_tiles(described), job, described);
    described.totals.count =
        sb_divide_up(described.count, described.span * THREAD_SPANS * SB_THREADS);
    return error || !described.totals.are_wanted()
               ? error
               : sb_launch(spans_kernel, described.totals.count, job, described);
}

} // namespace
