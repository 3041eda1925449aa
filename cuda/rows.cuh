/* The row driver. A block prepares its rows, one to a thread; its teams then take them in turn.
 * A row of up to BLOCK_COLUMNS stays in registers from its one read to its one write. A longer one
 * takes a pass for its peak, one for its sums and one to emit. */

/* clang-format off */
#include "row_job.cuh"
#include "row_totals.cuh"
/* clang-format on */

namespace {

enum row_kind { WHOLE_ROWS, SHORT_ROWS, LONG_ROWS };

/* Rows are spread over about this many blocks, so that the last wave of them is short. */
constexpr uint64_t ENOUGH_BLOCKS = 4096;

SB_DEVICE sb_real team_peak(const row_job &job, sb_real own) {
    sb_real peak[] = {own};
    if (PEAK) {
        sb_team_reduce(job.team, peak, [](sb_real a, sb_real b) { return sb_max(a, b); });
    }
    return peak[0] + 0;
}

SB_DEVICE sb_real finish_row(const row_place &row, sb_real (&sums)[SUMS], sb_real *factors) {
    SB_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        sums[sum] += 0;
    }
    return finish(&row.prepared, sums, factors);
}

/* Both return the row's value. */
template <bool Whole>
SB_DEVICE sb_real do_short_row(const row_job &job, const row_place &row, bool writes) {
    share<Whole> own(job, row, 0);
    sb_real sums[SUMS], factors[SB_MAX_FACTORS];
    own.load(job, row);
    own.make_terms(job, row, team_peak(job, own.raise_peak(-SB_INFINITY)));
    own.add_terms(sums);
    sb_team_sum(job.team, sums);
    const sb_real value = finish_row(row, sums, factors);
    if (writes) {
        own.write(job, row, sb_fate_of(row.valid, value, row.weight, row.scale), factors);
    }
    return value;
}

SB_DEVICE sb_real do_long_row(const row_job &job, const row_place &row, bool writes) {
    sb_real peak = -SB_INFINITY, value = 0, sums[SUMS], factors[SB_MAX_FACTORS];
    for (int64_t chunk = 0; PEAK && chunk < job.columns; chunk += BLOCK_COLUMNS) {
        share<false> own(job, row, chunk);
        own.load(job, row);
        peak = own.raise_peak(peak);
    }
    peak = team_peak(job, peak);
    __shared__ sb_pairwise totals[SUMS];
    __syncthreads();
    if (threadIdx.x < SUMS) {
        totals[threadIdx.x].count = 0;
    }
    /* One loop serves both passes, so that the kernel holds one copy of the terms' code. */
#pragma unroll 1
    for (int emitting = 0; emitting <= writes; emitting++) {
        for (int64_t chunk = 0; chunk < job.columns; chunk += BLOCK_COLUMNS) {
            share<false> own(job, row, chunk);
            own.load(job, row);
            own.make_terms(job, row, peak);
            if (emitting) {
                own.write(job, row, sb_fate_of(row.valid, value, row.weight, row.scale), factors);
                continue;
            }
            own.add_terms(sums);
            sb_team_sum(SB_THREADS, sums);
            SB_UNROLL
            for (int sum = 0; sum < SUMS; sum++) {
                if (threadIdx.x == sum) {
                    sb_pairwise_add(&totals[sum], sums[sum], true);
                }
            }
        }
        __syncthreads();
        SB_UNROLL
        for (int sum = 0; sum < SUMS; sum++) {
            sums[sum] = static_cast<sb_real>(sb_pairwise_total(&totals[sum], true));
        }
        value = finish_row(row, sums, factors);
    }
    return value;
}

SB_DEVICE int64_t output_offset(int slot, const int64_t (&offsets)[SLOTS]) {
    return slot == SB_SLOT_OUTPUT ? offsets[SB_SLOT_OUTPUT] : offsets[SB_SLOT_OUTPUT + 1];
}

SB_DEVICE void prepare_row(const row_job &job, uint64_t index, row_place &row) {
    const sb_operand *operands = job.grid.operands;
    int64_t offsets[SLOTS];
    job.grid.locate(index, offsets);
    sb_args args = sb_args_from(operands, job.type, job.columns, {offsets});
    const bool valid = prepare(&args, &row.prepared);
    row.valid = valid && args.valid;
    row.tame = args.tame;
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        row.inputs[input] = offsets[SB_SLOT_ARGS + input];
    }
    row.output = output_offset(job.slots.per_column, offsets);
    row.weight = factor_at(job, job.slots.weights, offsets);
    row.scale = sb_gradient_scale(row.weight, factor_at(job, job.slots.upstream, offsets),
                                  denominator_of(job));
}

/* Returns the row's term of a reduced loss. */
SB_DEVICE double close_row(const row_job &job, uint64_t index, const row_place &row, sb_real value,
                           sb_tally &bad) {
    const sb_row_fate fate = sb_fate_of(row.valid, value, row.weight, row.scale);
    value = sb_weighted(fate, value, row.weight);
    if (fate == SB_ROW_BAD) {
        bad.add(static_cast<int64_t>(index));
    }
    if (job.reduction == SB_REDUCE_NONE && job.slots.per_row != SB_NO_SLOT) {
        int64_t offsets[SLOTS];
        job.grid.locate(index, offsets);
        sb_write_scalar(&job.grid.operands[job.slots.per_row],
                        output_offset(job.slots.per_row, offsets), value);
    }
    return value;
}

/* Starts a team's next row on its way to the cache. */
SB_DEVICE void prefetch_row(const row_job &job, const row_place &row) {
    const int column = (threadIdx.x & (job.team - 1)) * THREAD_COLUMNS;
    SB_UNROLL
    for (int input = 0; input < INPUTS && column < job.columns; input++) {
        const sb_operand &operand = job.grid.operands[SB_SLOT_ARGS + input];
        asm volatile("prefetch.global.L2 [%0];" ::"l"(operand.data + row.inputs[input] +
                                                      column * operand.last_stride));
    }
}

template <row_kind Kind>
__global__ void __launch_bounds__(SB_THREADS, SB_BITS == 64       ? 1
                                              : Kind == LONG_ROWS ? 2
                                                                  : 3)
    row_kernel(const __grid_constant__ row_job job) {
    __shared__ row_place rows[SB_THREADS];
    __shared__ sb_real values[SB_THREADS];
    const uint64_t first = uint64_t{blockIdx.x} * job.rows_per_block;
    const unsigned count = min(job.grid.steps - first, static_cast<uint64_t>(job.rows_per_block));
    const unsigned teams = SB_THREADS / job.team, team = threadIdx.x / job.team;
    if (threadIdx.x < count) {
        prepare_row(job, first + threadIdx.x, rows[threadIdx.x]);
    }
    __syncthreads();
#pragma unroll 1
    for (unsigned index = team; index - team < count; index += teams) {
        /* A team without a row goes through the motions on the last, for its warp's sake. */
        const row_place row = rows[min(index, count - 1)];
        if (Kind != LONG_ROWS && index + teams < count) {
            prefetch_row(job, rows[index + teams]);
        }
        const bool writes = index < count && job.slots.per_column != SB_NO_SLOT;
        const sb_real value = Kind == LONG_ROWS
                                  ? do_long_row(job, row, writes)
                                  : do_short_row<Kind == WHOLE_ROWS>(job, row, writes);
        if ((threadIdx.x & (job.team - 1)) == 0) {
            values[index] = value;
        }
    }
    __syncthreads();
    sb_tally bad;
    const unsigned own = threadIdx.x;
    const double term = own < count ? close_row(job, first + own, rows[own], values[own], bad) : 0;
    sb_report(job.status, bad);
    if (job.reduction != SB_REDUCE_NONE) {
        add_block<false>(job, term);
    }
}

int team_for(int64_t columns) {
    int team = 1;
    while (team < SB_THREADS && columns > team * (team < GROUP_THREADS ? RUN : THREAD_COLUMNS)) {
        team *= 2;
    }
    return team;
}

int rows_per_block(const sb_job *job) {
    int rows = SB_THREADS / team_for(job->columns);
    while (rows<SB_THREADS &&static_cast<uint64_t>(job->loop->count)> rows * ENOUGH_BLOCKS) {
        rows *= 2;
    }
    return rows;
}

uint64_t blocks_for(const sb_job *job) {
    return sb_divide_up(job->loop->count, rows_per_block(job));
}

/* The denominator, then a sum for each block. */
size_t workspace_size(const sb_job *job) {
    const bool needed =
        sb_divides_by_weights(job) || (job->reduction != SB_REDUCE_NONE && blocks_for(job) > 1);
    return needed ? (1 + blocks_for(job)) * sizeof(double) : 0;
}

auto row_kernel_for(const sb_job *job, const row_job &described) {
    bool whole = described.team >= GROUP_THREADS &&
                 job->columns == described.team * THREAD_COLUMNS && job->rows.edges == SB_NO_SLOT &&
                 (job->rows.per_column == SB_NO_SLOT || described.packed[job->rows.per_column]);
    for (int input = 0; input < INPUTS; input++) {
        whole &= described.packed[SB_SLOT_ARGS + input];
    }
    return whole                          ? row_kernel<WHOLE_ROWS>
           : job->columns > BLOCK_COLUMNS ? row_kernel<LONG_ROWS>
                                          : row_kernel<SHORT_ROWS>;
}

int launch_rows(const sb_job *job) {
    const bool reduced = job->reduction != SB_REDUCE_NONE;
    if (job->loop->count == 0) {
        return !reduced ? cudaSuccess
                        : cudaMemsetAsync(job->operands[job->rows.per_row].data, 0, sizeof(sb_real),
                                          static_cast<cudaStream_t>(job->stream));
    }
    row_job described;
    described.columns = job->columns;
    described.type = job->type;
    described.reduction = job->reduction;
    described.team = team_for(job->columns);
    described.rows_per_block = rows_per_block(job);
    described.slots = job->rows;
    described.denominator = sb_plain_denominator(job);
    described.summed_denominator = nullptr;
    described.block_sums = static_cast<double *>(job->workspace) + 1;
    described.status = sb_status::of(job);
    described.grid.set(job);
    for (int slot = 0; slot < SLOTS; slot++) {
        const sb_operand &operand = job->operands[slot];
        described.packed[slot] =
            operand.data && sb_moves_in_packs(job, slot, operand.last_stride, -1);
    }
    if (sb_divides_by_weights(job)) {
        described.summed_denominator = static_cast<double *>(job->workspace);
        const uint64_t blocks = sb_divide_up(job->loop->count, SB_THREADS);
        if (const int error = launch_sum<true>(weights_kernel, blocks, job, described)) {
            return error;
        }
    }
    const auto kernel = row_kernel_for(job, described);
    return reduced ? launch_sum<false>(kernel, blocks_for(job), job, described)
                   : sb_launch(kernel, blocks_for(job), job, described);
}

const sb_cuda_entry entry = {sizeof entry, workspace_size, launch_rows};

} // namespace
