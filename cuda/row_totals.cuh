/* Sums across rows: each block leaves its own in the workspace, and one more block adds those. */

namespace {

SB_DEVICE sb_real factor_at(const row_job &job, int slot, const int64_t (&offsets)[SLOTS]) {
    int64_t offset = 0;
    SB_UNROLL
    for (int each = SB_SLOT_ARGS; each < SLOTS; each++) {
        offset = each == slot ? offsets[each] : offset;
    }
    return sb_row_factor(&job.grid.operands[slot], offset);
}

SB_DEVICE double denominator_of(const row_job &job) {
    return job.summed_denominator ? *job.summed_denominator : job.denominator;
}

template <bool OfWeights> SB_DEVICE void write_total(const row_job &job, double total) {
    if (OfWeights) {
        *job.summed_denominator = total;
    } else {
        sb_write_scalar(&job.grid.operands[job.slots.per_row], 0,
                        sb_reduced_loss(total, denominator_of(job)));
    }
}

/* Every thread of the block must call this. */
template <bool OfWeights> SB_DEVICE void add_block(const row_job &job, double term) {
    const double sum = sb_block_sum(term);
    if (threadIdx.x == 0 && gridDim.x == 1) {
        write_total<OfWeights>(job, sum);
    } else if (threadIdx.x == 0) {
        job.block_sums[blockIdx.x] = sum;
    }
}

template <bool OfWeights>
__global__ void __launch_bounds__(SB_THREADS) total_kernel(const __grid_constant__ row_job job) {
    constexpr int BATCH = 32; /* loads in flight */
    uint64_t length = BATCH;
    while (length * SB_THREADS < job.block_count) {
        length *= 2;
    }
    sb_pairwise own;
    own.count = 0;
    const uint64_t end = min((threadIdx.x + 1) * length, job.block_count);
    for (uint64_t first = threadIdx.x * length; first < end; first += BATCH) {
        double sums[BATCH];
        SB_UNROLL
        for (int i = 0; i < BATCH; i++) {
            sums[i] = first + i < end ? job.block_sums[first + i] : 0;
        }
        SB_UNROLL
        for (int i = 0; i < BATCH - 1; i++) {
            /* Node BATCH + i of the tree takes the place of node i, which is spent by then. */
            sums[i] = sums[2 * i % BATCH] + sums[(2 * i + 1) % BATCH];
        }
        sb_pairwise_add(&own, sums[BATCH - 2], false);
    }
    const double total = sb_block_sum(sb_pairwise_total(&own, false));
    if (threadIdx.x == 0) {
        write_total<OfWeights>(job, total);
    }
}

__global__ void __launch_bounds__(SB_THREADS) weights_kernel(const __grid_constant__ row_job job) {
    const uint64_t row = uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x;
    double term = 0;
    if (row < job.grid.steps) {
        int64_t offsets[SLOTS];
        job.grid.locate(row, offsets);
        term = sb_denominator_term(job.reduction, factor_at(job, job.slots.weights, offsets));
    }
    add_block<true>(job, term);
}

/* Launches a kernel that ends in add_block, and the one that finishes its sum. */
template <bool OfWeights>
int launch_sum(void (*kernel)(row_job), uint64_t blocks, const sb_job *job, row_job &described) {
    described.block_count = blocks;
    const int error = sb_launch(kernel, blocks, job, described);
    return error || blocks == 1 ? error : sb_launch(total_kernel<OfWeights>, 1, job, described);
}

} // namespace
