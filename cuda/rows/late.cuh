/* Finishing rows late, one to a thread. All threads of a team would repeat the steps from a row's
 * sums to its value, while its columns wait. So a kernel writes them at once, as if the value were
 * good and no column had the label, and puts those two things right at its end. */
#pragma once

#include "job.cuh"

namespace {

template <int Sums> struct row_findings {
    row_peaks peaks;
    sb_real sums[Sums];

    template <int Found>
    __device__ __forceinline__ void set(const row_peaks &of_row, const sb_real (&found)[Found]) {
        peaks = of_row;
        SB_UNROLL
        for (int sum = 0; sum < Sums; sum++) {
            sums[sum] = sum < Found ? found[sum] : 0;
        }
    }
};

SB_DEVICE void write_result(const row_job &job, const row_place &row, int64_t column,
                            sb_real value) {
    const sb_operand &output = job.grid.operands[PER_COLUMN];
    sb_write_scalar(&output, row.output - output.data + column * job.output.stride, value);
}

/* Every thread of the block must call this, after a barrier that follows the columns' stores. */
template <int Sums>
SB_DEVICE void finish_late(const row_job &job, unsigned count, const row_place *rows,
                           const row_findings<Sums> *found, sb_real *values) {
    const unsigned own = threadIdx.x, lane = own % SB_WARP;
    bool spoiled = false;
    if (own < count) {
        const row_place &row = rows[own];
        const row_result result = is_backward(job)
                                      ? restore_result(job, row)
                                      : finish_row(row, found[own].peaks, found[own].sums);
        save_row(job, row, found[own].peaks, result);
        values[own] = result.value;
        const bool hoped = job.slots.per_column != SB_NO_SLOT && row.hope == SB_ROW_GOOD;
        spoiled = hoped && fate_of(row, result.value) != SB_ROW_GOOD;
        if (LABELLED && hoped && !spoiled) {
            write_result(job, row, row.label,
                         sb_canonical(result.factors[SB_AT_LABEL] * row.scale));
        }
    }
    for (unsigned rest = __ballot_sync(SB_ALL_LANES, spoiled); rest; rest &= rest - 1) {
#pragma unroll 1
        for (int column = lane; column < job.columns; column += SB_WARP) {
            write_result(job, rows[own - lane + __ffs(rest) - 1], column, sb_nan());
        }
    }
}

} // namespace
