/* token_logprobs_backward on CUDA. No column needs another, so a row is cut into parts. */
#pragma once

#include "../cuda/chunks.cuh"
#include "cuda/status.cuh"
#include "gradient.h"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS, LOGITS_SLOT = SB_SLOT_ARGS + LOGITS;

struct gradient_job {
    sb_status status;
    int columns;
    int parts, part_columns; /* of a row */
    int team;                /* the threads of a part in general_kernel, a power of two */
    sb_grid<SLOTS> grid;
};

SB_DEVICE void report_bad_row(const gradient_job &job, const int64_t (&offsets)[SLOTS]) {
    sb_tally bad;
    bad.add(offsets[SB_SLOT_INDEX], SB_CAUSE_PREDICTION);
    sb_report_alone(job.status, bad);
}

SB_DEVICE sb_real gradient_at(const row_slopes &row, sb_real value, int column) {
    return column == row.token
               ? token_gradient(&row, value)
               : sb_canonical(
                     gradient_from(&row, row.base, value, column <= row.cut_column, row.filtered));
}

constexpr int GENERAL_COLUMNS = 8; /* of each thread */

/* For any type, stride and length. */
__global__ void __launch_bounds__(SB_THREADS, 4)
    general_kernel(const __grid_constant__ gradient_job job) {
    const uint64_t item = sb_thread_number() >> (__ffs(job.team) - 1);
    const uint64_t step = job.parts > 1 ? blockIdx.x / job.parts : item;
    const int first = (item - step * job.parts) * job.part_columns + (threadIdx.x & (job.team - 1));
    if (step >= job.grid.steps) {
        return;
    }
    int64_t offsets[SLOTS];
    job.grid.locate(step, offsets);
    const sb_operand &logits = job.grid.operands[LOGITS_SLOT];
    const sb_operand &output = job.grid.operands[SB_SLOT_OUTPUT];
    sb_real values[GENERAL_COLUMNS];
    SB_UNROLL
    for (int i = 0, column = first; i < GENERAL_COLUMNS; i++, column += job.team) {
        const char *from = logits.data + offsets[LOGITS_SLOT] + column * logits.last_stride;
        values[i] = column < job.columns ? read_float(logits.type, from) : 0;
    }
    const row_slopes row = slopes_of({job.grid.operands, offsets}, job.columns);
    SB_UNROLL
    for (int i = 0, column = first; i < GENERAL_COLUMNS; i++, column += job.team) {
        if (column < job.columns) {
            sb_write_scalar(&output, offsets[SB_SLOT_OUTPUT] + column * output.last_stride,
                            gradient_at(row, values[i], column));
        }
    }
    if (first == 0 && is_bad(&row)) {
        report_bad_row(job, offsets);
    }
}

int launch_general(const sb_job *job, gradient_job &described) {
    described.team = 1;
    while (described.team < SB_THREADS && described.team * GENERAL_COLUMNS < described.columns) {
        described.team *= 2;
    }
    described.part_columns = described.team * GENERAL_COLUMNS;
    described.parts = sb_divide_up(described.columns, described.part_columns);
    const uint64_t items = described.grid.steps * described.parts;
    return sb_launch(general_kernel, sb_divide_up(items, SB_THREADS / described.team), job,
                     described);
}

#if SB_BITS == 32

/* A thread has so many chunks under way, and a block takes so many rounds of those. */
constexpr int THREAD_CHUNKS = 4, ROUNDS = 3, CACHE_LINE = 128;

/* A thread's chunks of a part, which lie a block's width apart. */
template <int Type> struct own_chunks {
    using format = chunked<Type>;
    static constexpr int STEP = SB_THREADS * format::COLUMNS, ROUND = THREAD_CHUNKS * STEP;

    const uint4 *from;
    uint4 *to;
    int first, end; /* columns */
    uint4 chunks[THREAD_CHUNKS];

    /* Chunks count from the start of this round. */
    __device__ __forceinline__ void fetch(int index) {
        if (first + index * STEP < end) {
            chunks[index % THREAD_CHUNKS] = from[index * SB_THREADS];
        }
    }

    __device__ __forceinline__ bool holds(int column) const {
        return column >= first && column < end && (column - first) % STEP < format::COLUMNS;
    }

    template <bool Filtered> __device__ __forceinline__ void write_all(const row_slopes row) {
#pragma unroll 1
        for (; first < end;
             first += ROUND, from += ROUND / format::COLUMNS, to += ROUND / format::COLUMNS) {
            SB_UNROLL
            for (int i = 0; i < THREAD_CHUNKS; i++) {
                float values[format::COLUMNS];
                SB_UNROLL
                for (int j = 0; j < format::COLUMNS; j++) {
                    values[j] = format::column_of(chunks[i], j);
                }
                fetch(THREAD_CHUNKS + i);
                const int column = first + i * STEP;
                if (column < end) {
                    SB_UNROLL
                    for (int j = 0; j < format::COLUMNS; j++) {
                        values[j] = gradient_from(&row, row.base, values[j],
                                                  j <= row.cut_column - column, Filtered);
                    }
                    to[i * SB_THREADS] = format::chunk_of(values);
                }
            }
        }
    }
};

/* For long rows of adjacent columns. A block's chunks start on a cache line of the output, and the
 * few columns before the first chunk and after the last go one to a thread. */
template <int Type>
__global__ void __launch_bounds__(SB_THREADS, 5)
    chunks_kernel(const __grid_constant__ gradient_job job) {
    using format = chunked<Type>;
    __shared__ row_slopes row;
    const unsigned step = blockIdx.x / job.parts, part = blockIdx.x - step * job.parts;
    int64_t offsets[SLOTS];
    job.grid.locate(step, offsets);
    const char *logits = job.grid.operands[LOGITS_SLOT].data + offsets[LOGITS_SLOT];
    char *output = job.grid.operands[SB_SLOT_OUTPUT].data + offsets[SB_SLOT_OUTPUT];
    const int head = -reinterpret_cast<uintptr_t>(output) % CACHE_LINE / format::SIZE;
    const int tail = job.columns - (job.columns - head) % format::COLUMNS;
    const int begin = head + part * job.part_columns, first = begin + threadIdx.x * format::COLUMNS;
    own_chunks<Type> own = {reinterpret_cast<const uint4 *>(logits + size_t(first) * format::SIZE),
                            reinterpret_cast<uint4 *>(output + size_t(first) * format::SIZE), first,
                            min(begin + job.part_columns, tail)};
    /* The columns are on their way while one thread finds out what to do with them. */
    SB_UNROLL
    for (int i = 0; i < THREAD_CHUNKS; i++) {
        own.fetch(i);
    }
    if (threadIdx.x == 0) {
        int64_t all_offsets[SLOTS];
        job.grid.locate(step, all_offsets);
        row = slopes_of({job.grid.operands, all_offsets}, job.columns);
        if (part == 0 && is_bad(&row)) {
            report_bad_row(job, all_offsets);
        }
    }
    __syncthreads();
    const int loose = threadIdx.x < head ? threadIdx.x : tail + (threadIdx.x - head);
    if (part == 0 && loose < job.columns) {
        format::write(output, loose, gradient_at(row, format::read(logits, loose), loose));
    }
    /* The token is read before its chunk is written, in case the two tensors are one. */
    const bool has_token = own.holds(row.token);
    const float token_value = has_token ? format::read(logits, row.token) : 0;
    row.filtered ? own.template write_all<true>(row) : own.template write_all<false>(row);
    if (has_token) {
        format::write(output, row.token, token_gradient(&row, token_value));
    }
}

/* Every row of the logits must lie in memory as the output's does, up to whole chunks. */
bool suits_chunks(const sb_job *job, int columns) {
    const sb_operand &logits = job->operands[LOGITS_SLOT], &output = job->operands[SB_SLOT_OUTPUT];
    uint64_t distances =
        reinterpret_cast<uintptr_t>(logits.data) - reinterpret_cast<uintptr_t>(output.data);
    for (int axis = 0; axis < job->loop->rank; axis++) {
        const int64_t *strides = job->loop->axes[axis].stride;
        distances |= strides[LOGITS_SLOT] - strides[SB_SLOT_OUTPUT];
    }
    const int size = sb_packed_size(output.type);
    return columns > SB_THREADS * GENERAL_COLUMNS && logits.type == output.type &&
           logits.last_stride == size && output.last_stride == size && distances % CHUNK_BYTES == 0;
}

int launch_chunks(const sb_job *job, gradient_job &described) {
    const int type = job->operands[SB_SLOT_OUTPUT].type;
    const int warp_columns = SB_WARP * CHUNK_BYTES / sb_packed_size(type);
    described.parts =
        sb_divide_up(described.columns, ROUNDS * THREAD_CHUNKS * SB_WARPS * warp_columns);
    described.part_columns =
        sb_divide_up(described.columns, described.parts * warp_columns) * warp_columns;
    return sb_launch(type == SB_FLOAT32   ? chunks_kernel<SB_FLOAT32>
                     : type == SB_FLOAT16 ? chunks_kernel<SB_FLOAT16>
                                          : chunks_kernel<SB_BFLOAT16>,
                     described.grid.steps * described.parts, job, described);
}

#endif

size_t workspace_size(const sb_job *) {
    return 0;
}

int launch(const sb_job *job) {
    gradient_job described;
    described.columns = static_cast<int>(job->inner[LOGITS_SLOT].extents[0]);
    if (job->loop->count == 0 || described.columns == 0) {
        return cudaSuccess;
    }
    described.status = sb_status::of(job);
    described.grid.set(job);
#if SB_BITS == 32
    if (suits_chunks(job, described.columns)) {
        return launch_chunks(job, described);
    }
#endif
    return launch_general(job, described);
}

} // namespace
