/* The backward op for long fast-path rows. No column needs another, so a block takes a part of a
 * row in 16-byte chunks that are aligned in memory, wherever the row starts. The few columns before
 * the first chunk and after the last go one to a thread. */
#pragma once

#include "cap.cuh"
#include "moves.cuh"

namespace {

constexpr int THREAD_CHUNKS = 8 / INPUT_LENGTH, CACHE_LINE = 128;

struct restored_row {
    row_place place;
    row_peaks peaks;
    row_result result;
};

template <int Type, bool Capped> struct backward_row {
    static constexpr int SIZE = Type == SB_FLOAT32 ? 4 : 2, CHUNK_COLUMNS = sizeof(uint4) / SIZE;

    const restored_row row;
    const sb_row_fate fate;

    /* Where there is a cap, the first input has been capped already. */
    __device__ __forceinline__ sb_real gradient(const sb_real (&inputs)[INPUTS]) const {
        sb_column column = fast_path_column(row.peaks);
        sb_real terms[SUMS], kept[KEPT];
        memcpy(column.input, inputs, sizeof inputs);
        add_up(&row.place.prepared, &column, terms, kept);
        if (Capped) {
            kept[0] *= slope_at(&row.place.prepared, inputs[0]);
        }
        return emit(&row.place.prepared, kept, row.result.factors, true) * row.place.scale;
    }

    __device__ __forceinline__ uint4 gradient(const uint4 (&chunks)[INPUTS]) const {
        uint32_t words[INPUTS][4], packed[4];
        run_values runs[INPUTS][CHUNK_COLUMNS / RUN];
        sb_real results[CHUNK_COLUMNS];
        memcpy(words, chunks, sizeof words);
        SB_UNROLL
        for (int at = 0; at < INPUTS * CHUNK_COLUMNS; at++) {
            const int input = at / CHUNK_COLUMNS, i = at % CHUNK_COLUMNS;
            runs[input][i / RUN].at[i % RUN] = SIZE == 4
                                                   ? sb_float_of_bits(words[input][i % 4])
                                                   : sb_half_of(Type, words[input][i / 2], i % 2);
        }
        if (Capped) {
            cap_runs(row.place.prepared, runs[0]);
        }
        SB_UNROLL
        for (int i = 0; i < CHUNK_COLUMNS; i++) {
            sb_real inputs[INPUTS];
            SB_UNROLL
            for (int input = 0; input < INPUTS; input++) {
                inputs[input] = runs[input][i / RUN].at[i % RUN];
            }
            results[i] = gradient(inputs);
        }
        SB_UNROLL
        for (int i = 0; i < 4; i++) {
            const sb_real *own = results + i * CHUNK_COLUMNS / 4;
            packed[i] = word_of(own[0], own[CHUNK_COLUMNS / 4 - 1]);
        }
        return {packed[0], packed[1], packed[2], packed[3]};
    }

    __device__ __forceinline__ uint4 filler() const {
        const uint32_t word = word_of(sb_filler_for(fate), sb_filler_for(fate));
        return {word, word, word, word};
    }

    __device__ __forceinline__ void write_column(int64_t column) const {
        sb_real inputs[INPUTS];
        SB_UNROLL
        for (int input = 0; input < INPUTS; input++) {
            const char *at = row.place.inputs[input] + column * SIZE;
            inputs[input] = SIZE == 4 ? *reinterpret_cast<const float *>(at)
                                      : sb_from_half(Type, *reinterpret_cast<const uint16_t *>(at));
        }
        inputs[0] = Capped ? SB_ROW_PEAK(&row.place.prepared, inputs[0]) : inputs[0];
        write(column, fate == SB_ROW_GOOD ? gradient(inputs) : sb_filler_for(fate));
        mend_label(column, 1);
    }

    /* Follows the store of `count` columns. */
    __device__ __forceinline__ void mend_label(int column, unsigned count) const {
        if (LABELLED && static_cast<int>(row.place.label) - column + 0U < count &&
            fate == SB_ROW_GOOD) {
            write(row.place.label, row.result.factors[SB_AT_LABEL] * row.place.scale);
        }
    }

  private:
    SB_DEVICE uint32_t word_of(sb_real low, sb_real high) {
        return SIZE == 4 ? sb_bits_of_float(low) : sb_to_half_pair(sb_type(Type), low, high);
    }

    __device__ __forceinline__ void write(int64_t column, sb_real value) const {
        const uint32_t word = word_of(value, value);
        memcpy(__builtin_assume_aligned(row.place.output + column * SIZE, SIZE), &word, SIZE);
    }
};

template <int Type, bool Capped>
__global__ void __launch_bounds__(SB_THREADS, 4)
    backward_kernel(const __grid_constant__ row_job job) {
    using typed = backward_row<Type, Capped>;
    __shared__ restored_row restored;
    const unsigned index = blockIdx.x / job.parts, part = blockIdx.x % job.parts;
    int64_t offsets[SLOTS];
    job.grid.locate(index, offsets);
    char *output = job.grid.operands[PER_COLUMN].data + offsets[PER_COLUMN];
    const int columns = static_cast<int>(job.columns);
    const int head = -reinterpret_cast<uintptr_t>(output) % CACHE_LINE / typed::SIZE;
    const int tail = columns - (columns - head) % typed::CHUNK_COLUMNS;
    const int begin = head + part * static_cast<int>(job.part_columns);
    const int first = begin + threadIdx.x * typed::CHUNK_COLUMNS;
    const int left = min(begin + static_cast<int>(job.part_columns), tail) - first;
    constexpr int STEP = SB_THREADS * typed::CHUNK_COLUMNS;
    /* The columns are on their way while one thread finds out what to do with them. */
    uint4 chunks[THREAD_CHUNKS][INPUTS];
    SB_UNROLL
    for (int at = 0; at < THREAD_CHUNKS * INPUTS; at++) {
        const int step = at / INPUTS, slot = SB_SLOT_ARGS + at % INPUTS;
        const char *from = job.grid.operands[slot].data + offsets[slot] + first * typed::SIZE;
        if (step * STEP < left) {
            chunks[step][at % INPUTS] =
                *(reinterpret_cast<const uint4 *>(from) + step * SB_THREADS);
        }
    }
    if (threadIdx.x == 0) {
        prepare_row(job, index, restored.place);
        restored.peaks = restore_peaks(job, restored.place);
        restored.result = restore_result(job, restored.place);
    }
    __syncthreads();
    const typed row = {restored, fate_of(restored.place, restored.result.value)};
    uint4 *to = reinterpret_cast<uint4 *>(output + first * typed::SIZE);
    SB_UNROLL
    for (int step = 0; step < THREAD_CHUNKS; step++) {
        if (step * STEP < left) {
            to[step * SB_THREADS] =
                row.fate == SB_ROW_GOOD ? row.gradient(chunks[step]) : row.filler();
            row.mend_label(first + step * STEP, typed::CHUNK_COLUMNS);
        }
    }
    const int own = threadIdx.x, column = own < head ? own : tail + (own - head);
    if (part == 0 && column < columns) {
        row.write_column(column);
    }
    if (part == 0 && row.fate == SB_ROW_BAD && threadIdx.x < SB_WARP) {
        sb_tally bad;
        double unused[SB_TOTALS];
        if (threadIdx.x == 0) {
            close_row(job, index, restored.place, restored.result.value, bad, unused);
        }
        sb_report(job.status, bad);
    }
}

/* Every row of the inputs must lie in memory as the output's does, up to whole chunks. */
bool suits_backward(const sb_job *job, const row_job &described) {
    const int output = job->rows.per_column;
    bool suits = described.backward && job->columns > BLOCK_COLUMNS && job->columns < 1 << 28 &&
                 described.output.layout != row_tensor::SCATTERED;
    for (int input = 0, slot = SB_SLOT_ARGS; suits && input < INPUTS; input++, slot++) {
        uint64_t distances = reinterpret_cast<uintptr_t>(job->operands[slot].data) -
                             reinterpret_cast<uintptr_t>(job->operands[output].data);
        for (int axis = 0; axis < job->loop->rank; axis++) {
            distances |= job->loop->axes[axis].stride[slot] - job->loop->axes[axis].stride[output];
        }
        suits = described.inputs[input].layout != row_tensor::SCATTERED &&
                described.inputs[input].type == job->type && distances % sizeof(uint4) == 0;
    }
    return suits;
}

template <bool Capped> row_kernel backward_kernel_for(int type) {
    return type == SB_FLOAT32   ? backward_kernel<SB_FLOAT32, Capped>
           : type == SB_FLOAT16 ? backward_kernel<SB_FLOAT16, Capped>
                                : backward_kernel<SB_BFLOAT16, Capped>;
}

int launch_backward_rows(const sb_job *job, row_job &described) {
    const int chunk_columns = sizeof(uint4) / sb_packed_size(job->type);
    const int warp_columns = SB_WARP * chunk_columns;
    described.parts = sb_divide_up(job->columns, THREAD_CHUNKS * SB_THREADS * chunk_columns);
    described.part_columns =
        sb_divide_up(job->columns, described.parts * warp_columns) * warp_columns;
    return sb_launch(described.capped ? backward_kernel_for<HAS_ONE_SUM>(job->type)
                                      : backward_kernel_for<false>(job->type),
                     job->loop->count * described.parts, job, described);
}

} // namespace
