/* Dense fast-path rows of a few columns, where the work for a row outweighs that for its columns.
 * A warp copies a batch of rows to shared memory, and each of its threads takes a row in each
 * round. The results replace the first input there, and are copied out. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "table.cuh"
#include "totals.cuh"

namespace {

constexpr int NARROW_COLUMNS = 12, LANE_LOSSES = 2 * RUN, MOST_BATCH_ROWS = LANE_LOSSES * SB_WARP;
constexpr int NARROW_BYTES = 3072 / INPUT_LENGTH; /* of a batch of one input */

constexpr int SECTOR_LABELS = 32 / sizeof(int64_t);

struct alignas(sizeof(uint4)) narrow_stage {
    char inputs[INPUT_LENGTH][NARROW_BYTES];
    sb_real losses[MOST_BATCH_ROWS];
};

/* A warp's copy of an even number of bytes, where copy_chunk(to, from) moves 16. */
template <class Copy>
SB_DEVICE void copy_batch(char *to, const char *from, int bytes, Copy copy_chunk) {
    constexpr int CHUNK = sizeof(uint4);
    const int lane = threadIdx.x % SB_WARP, whole = bytes & -CHUNK, left = whole - lane * CHUNK;
    char *own_to = to + lane * CHUNK;
    const char *own_from = from + lane * CHUNK;
    asm("" : "+l"(own_to), "+l"(own_from)); /* so that all copies share these two */
    SB_UNROLL
    for (int at = 0; at < NARROW_BYTES; at += SB_WARP * CHUNK) {
        if (at < left) {
            copy_chunk(own_to + at, own_from + at);
        }
    }
    if (const int at = whole + 2 * lane; at < bytes) {
        asm volatile(""); /* which keeps this a branch */
        *reinterpret_cast<uint16_t *>(to + at) = *reinterpret_cast<const uint16_t *>(from + at);
    }
}

SB_DEVICE void copy_in(char *stage, const char *tensor, int bytes) {
    copy_batch(stage, tensor, bytes, [](char *to, const char *from) {
        __pipeline_memcpy_async(to, from, sizeof(uint4));
    });
}

SB_DEVICE void copy_out(char *tensor, const char *stage, int bytes) {
    copy_batch(tensor, stage, bytes, [](char *to, const char *from) {
        __builtin_assume(__isGlobal(to));
        __builtin_assume(__isShared(from));
        *reinterpret_cast<uint4 *>(to) = *reinterpret_cast<const uint4 *>(from);
    });
}

SB_DEVICE void stage_result(int type, char *staged, int column, sb_real value) {
    if (sb_is_half(type)) {
        reinterpret_cast<uint16_t *>(staged)[column] = sb_to_half_pair(sb_type(type), value, 0);
    } else {
        reinterpret_cast<sb_real *>(staged)[column] = value;
    }
}

/* The asm keeps the compiler from working these out ahead of the branch that needs them. */
SB_DEVICE void offsets_of(const row_job &job, unsigned index, int64_t (&offsets)[SLOTS]) {
    asm volatile("" : "+r"(index));
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        offsets[slot] = index * job.grid.axes[0].stride[slot];
    }
}

SB_DEVICE row_place with_tensors(const row_job &job, unsigned index, row_place row) {
    int64_t offsets[SLOTS];
    offsets_of(job, index, offsets);
    find_tensors(job, offsets, row);
    return row;
}

/* A row of Least to Most columns. */
template <int Least, int Most> struct narrow_row {
    const row_job &job;
    unsigned index;
    row_place &row;
    char *staged; /* where it starts in the first input's stage */

    /* Its results are written as if it were good. */
    __device__ __forceinline__ sb_real work_out() const {
        sb_real inputs[INPUT_LENGTH][Most], kept[Most][KEPT], sums[SB_FAST_PATH_SUMS];
        with_type([&](int type) { read(type, inputs); });
        const row_peaks peaks = is_backward(job) ? restore_peaks(job, with_tensors(job, index, row))
                                                 : find_peaks(inputs);
        add_terms(inputs, peaks, kept, sums);
        const row_result result = is_backward(job)
                                      ? restore_result(job, with_tensors(job, index, row))
                                      : finish_row(row, peaks, sums);
        if (job.saves) {
            save_row(job, with_tensors(job, index, row), peaks, result);
        }
        if (job.slots.per_column != SB_NO_SLOT) {
            with_type([&](int type) { write(type, kept, result); });
        }
        return result.value;
    }

  private:
    template <class Step> __device__ __forceinline__ void with_type(Step step) const {
        job.type == SB_FLOAT32   ? step(SB_FLOAT32)
        : job.type == SB_FLOAT16 ? step(SB_FLOAT16)
                                 : step(SB_BFLOAT16);
    }

    __device__ __forceinline__ bool has(int column) const {
        return column < Least || column < static_cast<int>(job.columns);
    }

    __device__ __forceinline__ sb_real read_one(int type, int input, int column) const {
        const char *start = staged + input * NARROW_BYTES;
        return sb_is_half(type)
                   ? sb_from_half(type, reinterpret_cast<const uint16_t *>(start)[column])
                   : reinterpret_cast<const sb_real *>(start)[column];
    }

    __device__ __forceinline__ void read(int type, sb_real (&inputs)[INPUT_LENGTH][Most]) const {
        SB_UNROLL
        for (int at = 0; at < INPUTS * Most; at++) {
            inputs[at / Most][at % Most] =
                has(at % Most) ? read_one(type, at / Most, at % Most) : -SB_INFINITY;
        }
        if (LABELLED && !READS_ONLY_LABELS) {
            row.label_input = read_one(type, 0, max(static_cast<int>(row.label), 0));
        }
    }

    __device__ __forceinline__ row_peaks
    find_peaks(const sb_real (&inputs)[INPUT_LENGTH][Most]) const {
        row_peaks peaks = no_peaks();
        SB_UNROLL
        for (int at = 0; at < PEAKS * Most; at++) {
            peaks.of[at / Most] = sb_max(inputs[at / Most][at % Most], peaks.of[at / Most]);
        }
        settle_peaks(row, peaks);
        return peaks;
    }

    /* The order is that of a group of 16, less its zeros. */
    __device__ __forceinline__ void add_terms(const sb_real (&inputs)[INPUT_LENGTH][Most],
                                              const row_peaks &peaks, sb_real (&kept)[Most][KEPT],
                                              sb_real (&sums)[SB_FAST_PATH_SUMS]) const {
        sb_real terms[Most][SUMS];
        SB_UNROLL
        for (int i = 0; i < Most; i++) {
            sb_column column = fast_path_column(peaks);
            SB_UNROLL
            for (int input = 0; input < INPUTS; input++) {
                column.input[input] = inputs[input][i];
            }
            add_up(&row.prepared, &column, terms[i], kept[i]);
        }
        SB_UNROLL
        for (int sum = 0; sum < SB_FAST_PATH_SUMS; sum++) {
            const auto term = [&](int i) {
                const bool is_label = LABELLED && sum == 0 && i == static_cast<int>(row.label);
                return i >= Most ? -0.0F : has(i) && !is_label ? terms[i % Most][sum] : 0;
            };
            sb_real partials[RUN];
            SB_UNROLL
            for (int i = 0; i < RUN; i++) {
                partials[i] = (term(i) + term(i + 2 * RUN)) + term(i + RUN);
            }
            sums[sum] = sb_add_tree<RUN>(partials);
        }
    }

    __device__ __forceinline__ void write(int type, const sb_real (&kept)[Most][KEPT],
                                          const row_result &result) const {
        SB_UNROLL
        for (int i = 0; i < Most; i++) {
            if (has(i)) {
                stage_result(type, staged, i,
                             emit(&row.prepared, kept[i], result.factors, true) * row.scale);
            }
        }
        if (LABELLED) {
            stage_result(type, staged, max(static_cast<int>(row.label), 0),
                         result.factors[SB_AT_LABEL] * row.scale);
        }
    }
};

struct narrow_worker {
    const row_job &job;
    const sb_divisor divisor;
    row_place common; /* the setup of all rows, and their weight if that is plain */
    sb_tally bad;

    /* Every thread of the block must call this. */
    __device__ __forceinline__ explicit narrow_worker(const row_job &given)
        : job(given), divisor(given.totals.divisor()) {
        read_setup(job, nullptr, common);
        __builtin_assume(SB_ROW_CAP(&common.prepared) == 0);
        common.valid &= !has_flawed_table(job);
        common.weight = factor_at(job, ROW_WEIGHT, {});
        common.scale = sb_gradient_scale(common.weight, factor_at(job, ROW_UPSTREAM, {}), divisor);
    }

    __device__ __forceinline__ row_place place(unsigned index) const {
        row_place row = common;
        int64_t offsets[SLOTS];
        if (job.plain_weights) {
            row.label = plain_label(job, index);
            row.label_shared = table_entry(job, row.label);
            row.weight = row.label == SB_LABEL_IGNORED ? 0 : row.weight;
        } else {
            offsets_of(job, index, offsets);
            weigh_row(job, offsets, divisor, row);
        }
        row.label = static_cast<int>(row.label);
        row.valid = common.valid && row.label >= 0;
        if (READS_ONLY_LABELS) {
            offsets_of(job, index, offsets);
            read_label_input(job, offsets, row);
        }
        return row;
    }

    /* Returns the weighted loss. */
    __device__ __forceinline__ sb_real work_out(unsigned index, row_place &row, char *staged) {
        const int columns = static_cast<int>(job.columns);
        const sb_real value =
            columns <= 2   ? narrow_row<2, 2>{job, index, row, staged}.work_out()
            : columns <= 4 ? narrow_row<3, 4>{job, index, row, staged}.work_out()
            : columns <= 8 ? narrow_row<5, 8>{job, index, row, staged}.work_out()
                           : narrow_row<9, NARROW_COLUMNS>{job, index, row, staged}.work_out();
        /* This is fate_of(), without its branches. */
        if (row.valid & (row.weight != 0) & !sb_is_nan(value) & sb_is_finite(row.scale)) {
            return value * row.weight;
        }
        const sb_row_fate fate = fate_of(row, value);
#pragma unroll 1
        for (int column = 0; column < columns; column++) {
            stage_result(job.type, staged, column, sb_filler_for(fate));
        }
        if (fate == SB_ROW_BAD) {
            bad.add(index, cause_of(job, with_tensors(job, index, row), value));
        }
        return sb_filler_for(fate);
    }
};

/* The sum of a lane's neighbours among a batch's losses. */
SB_DEVICE double sum_of_losses(const narrow_stage &stage, int rows) {
    const int first = threadIdx.x % SB_WARP * LANE_LOSSES;
    sb_real own[LANE_LOSSES];
    double losses[LANE_LOSSES];
    sb_load_pack(SB_OWN_TYPE, reinterpret_cast<const char *>(stage.losses + first), own);
    sb_load_pack(SB_OWN_TYPE, reinterpret_cast<const char *>(stage.losses + first + RUN),
                 own + RUN);
    SB_UNROLL
    for (int i = 0; i < LANE_LOSSES; i++) {
        losses[i] = i < rows - first ? own[i] : 0;
    }
    return sb_add_tree<LANE_LOSSES>(losses);
}

__global__ void __launch_bounds__(SB_THREADS, INPUTS < 2 ? 4 : 3)
    narrow_kernel(const __grid_constant__ row_job job) {
    __shared__ narrow_stage stages[SB_WARPS];
    const int lane = threadIdx.x % SB_WARP,
              warp = __shfl_sync(SB_ALL_LANES, threadIdx.x / SB_WARP, 0);
    const int row_bytes = static_cast<int>(job.columns) * sb_packed_size(job.type);
    const int warp_rows = job.rows_per_block / SB_WARPS;
    unsigned first = (blockIdx.x * SB_WARPS + warp) * warp_rows;
    const unsigned end = min(static_cast<unsigned>(job.grid.steps), first + warp_rows);
    const sb_operand *operands = job.grid.operands;
    narrow_stage &stage = stages[warp];
    narrow_worker self(job);
    double kept[SB_TOTALS] = {};
#pragma unroll 1
    for (int batch = 0, round = 0; first < end; batch++, first += job.batch_rows) {
        const int rows = min(end - first, job.batch_rows);
        const uint64_t offset = uint64_t{first} * static_cast<unsigned>(row_bytes);
        SB_UNROLL
        for (int input = 0; input < INPUTS; input++) {
            copy_in(stage.inputs[input], operands[SB_SLOT_ARGS + input].data + offset,
                    rows * row_bytes);
        }
        SB_UNROLL
        for (int at = 0; at < MOST_BATCH_ROWS && LABELLED; at += SB_WARP * SECTOR_LABELS) {
            const unsigned index = first + min(at + lane * SECTOR_LABELS, rows - 1);
            asm volatile("prefetch.global.L1 [%0];" ::"l"(operands[LABEL].data +
                                                          index * job.grid.axes[0].stride[LABEL]));
        }
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncwarp();
        /* The asm keeps these in registers, which the compiler would work out in every round. */
        unsigned staged = __cvta_generic_to_shared(stage.inputs[0] + lane * row_bytes);
        unsigned loss = __cvta_generic_to_shared(stage.losses + lane);
#pragma unroll 1
        for (int done = 0; done < rows; done += SB_WARP, round++) {
            asm("" : "+r"(staged), "+r"(loss));
            const int at = done + lane;
            row_place row;
            if (at < rows) {
                row = self.place(first + at);
                *static_cast<sb_real *>(__cvta_shared_to_generic(loss)) = self.work_out(
                    first + at, row, static_cast<char *>(__cvta_shared_to_generic(staged)));
            }
            staged += SB_WARP * row_bytes;
            loss += SB_WARP * sizeof(sb_real);
            if (job.totals.wanted[SB_SHARES]) {
                add_round(round, at < rows ? share_of(job, row) : 0, kept[SB_SHARES]);
            }
        }
        __syncwarp();
        if (job.totals.wanted[SB_LOSSES]) {
            add_round(batch, sum_of_losses(stage, rows), kept[SB_LOSSES]);
        }
        for (int at = lane; at < rows && writes_losses(job); at += SB_WARP) {
            write_loss(job, (first + at) * job.grid.axes[0].stride[PER_ROW], stage.losses[at]);
        }
        if (job.slots.per_column != SB_NO_SLOT) {
            copy_out(operands[PER_COLUMN].data + offset, stage.inputs[0], rows * row_bytes);
        }
        __syncwarp();
    }
    sb_report(job.status, self.bad);
    if (job.totals.are_wanted()) {
        add_block(job, blockIdx.x, kept);
    }
    job.totals.close();
}

bool suits_narrow(const sb_job *job, const row_job &described) {
    const int size = sb_packed_size(job->type);
    const auto is_dense = [&](int slot) {
        const sb_operand &operand = job->operands[slot];
        return slot == SB_NO_SLOT ||
               (operand.type == job->type && operand.last_stride == size &&
                job->loop->axes[0].stride[slot] == job->columns * size &&
                reinterpret_cast<uintptr_t>(operand.data) % sizeof(uint4) == 0);
    };
    return job->columns >= 2 && job->columns <= NARROW_COLUMNS && job->loop->rank == 1 &&
           job->loop->count <= INT32_MAX && is_dense(SB_SLOT_ARGS) &&
           is_dense(SB_SLOT_ARGS + INPUT_LENGTH - 1) && is_dense(job->rows.per_column) &&
           tensor_parameters(job) == 0 &&
           (described.one_sum ? !described.capped : is_fast_path(job));
}

int launch_narrow_rows(const sb_job *job, row_job &described) {
    described.batch_rows =
        MOST_BATCH_ROWS; /* a power of two, so that its sum is a node of the tree */
    while (described.batch_rows * job->columns * sb_packed_size(job->type) > NARROW_BYTES) {
        described.batch_rows /= 2;
    }
    described.rows_per_block =
        spread_rows(job, sb_totals::MOST_AWAITED, SB_THREADS, SB_THREADS * SB_WARP);
    described.totals.count = sb_divide_up(job->loop->count, described.rows_per_block);
    return sb_launch(narrow_kernel, described.totals.count, job, described);
}

} // namespace
