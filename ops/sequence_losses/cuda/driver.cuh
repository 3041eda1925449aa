/* CTC on CUDA, in four kernels. They compute each frame's softmax, both recursions of each sequence
 * side by side, the weights and the reduction, and each frame's gradient. */
#pragma once

#include "cuda/totals.cuh"
#include "frames.cuh"

namespace {

constexpr int AHEAD = SB_BY_WIDTH(8, 4); /* frames whose loads are in flight together */

/* One recursion over a sequence, run by one block. Each thread holds a stop. Going backward, stops
 * and frames count from the end. If there are more stops than threads, the block goes through all
 * frames for one strip of stops at a time, and saves the strip's edge for the next. */
struct pass {
    const lattice_job &job;
    const int64_t (&offsets)[SB_LATTICE_SLOTS];
    const sb_sequence sequence;
    const unsigned number;
    const bool backward;

    __device__ __forceinline__ int index_of(int stop) const {
        return backward ? sequence.labels - 1 - stop : stop;
    }

    /* Outside the labels, any class will do. */
    __device__ __forceinline__ int class_of(int stop) const {
        return stop < 0 || stop >= sequence.labels
                   ? 0
                   : sb_label_at(&job.lattice, &job.grid.operands[SB_LATTICE_LABELS],
                                 offsets[SB_LATTICE_LABELS], sequence.blank, index_of(stop));
    }

    __device__ __forceinline__ bool is_valid() const {
        const frame_record *frames = job.find<frame_record>(number, job.plan.frames);
        bool valid = sequence.valid;
        for (int stop = threadIdx.x; stop < sequence.labels; stop += blockDim.x) {
            valid &= class_of(stop) >= 0;
        }
        for (int frame = threadIdx.x; frame < sequence.frames; frame += blockDim.x) {
            valid &= !sb_is_nan(frames[frame].inverse_sum);
        }
        return __syncthreads_and(valid);
    }

    /* A stop's emissions in the next frames, of which `count` are left. They need no earlier frame,
     * so they stay out of the chain from barrier to barrier. */
    __device__ __forceinline__ void emit(const frame_record *frames, int step, const char *logit,
                                         int count, sb_stop (&emitted)[AHEAD]) const {
        const int64_t stride = step * job.lattice.frame_stride;
        frame_record records[AHEAD];
        sb_real logits[AHEAD];
        SB_UNROLL
        for (int i = 0; i < AHEAD; i++) {
            records[i] = frames[min(i, count - 1) * step];
            if (AHEAD + i < count) {
                sb_prefetch(logit + (AHEAD + i) * stride);
            }
        }
        read_logits(job, logit, stride, count, logits);
        SB_UNROLL
        for (int i = 0; i < AHEAD; i++) {
            emitted[i] = {records[i].blank,
                          emission(logits[i], records[i].peak, records[i].inverse_sum)};
        }
    }

    /* Returns the chance that all frames spell just the labels before the thread's stop. */
    __device__ __forceinline__ sb_cell walk_strip(int stop) const {
        __shared__ sb_cell labels[2][1 + MAX_STRIP];
        const int own_class = class_of(stop), step = backward ? -1 : 1;
        const int start = backward ? sequence.frames - 1 : 0;
        const bool differs = own_class != class_of(stop - 1);
        const bool keeps = job.lattice.with_gradient && stop < sequence.labels;
        const bool takes_edge = threadIdx.x == 0 && stop > 0;
        const bool gives_edge = threadIdx.x == blockDim.x - 1 && stop < sequence.labels;
        const char *logit =
            frame_at(job, offsets[SB_LATTICE_LOGITS], start) + own_class * job.lattice.class_stride;
        const frame_record *frames = job.find<frame_record>(number, job.plan.frames) + start;
        sb_cell *edge = job.find<sb_cell>(number, job.plan.edges[backward]);
        sb_cell *kept = job.find<sb_cell>(number, job.plan.cells[backward]) +
                        (int64_t{start} * sequence.labels + index_of(stop));
        sb_stop here = {stop == 0 ? sb_make_cell(1, 0) : sb_no_chance(), sb_no_chance()};
        sb_cell previous = sb_no_chance();
#pragma unroll 1
        for (int done = 0; done < sequence.frames; done += AHEAD) {
            const int count = sequence.frames - done;
            sb_stop emitted[AHEAD];
            emit(frames, step, logit, count, emitted);
            SB_UNROLL
            for (int i = 0; i < AHEAD; i++) {
                if (i >= count) {
                    break;
                }
                const sb_stop reached = arrive(here, previous, differs);
                here.label = multiply_cells(reached.label, emitted[i].label);
                labels[i % 2][1 + threadIdx.x] = here.label;
                if (threadIdx.x == 0) {
                    labels[i % 2][0] = takes_edge ? edge[done + i] : sb_no_chance();
                }
                here.blank = multiply_cells(reached.blank, emitted[i].blank);
                if (keeps) {
                    *kept = backward ? reached.label : here.label;
                }
                kept += step * sequence.labels;
                __syncthreads();
                previous = labels[i % 2][threadIdx.x];
                if (gives_edge) {
                    edge[done + i] = here.label;
                }
            }
            frames += AHEAD * step;
            logit += AHEAD * step * job.lattice.frame_stride;
        }
        __syncthreads();
        return add_cells(here.blank, previous);
    }

    __device__ __forceinline__ void walk() const {
        sequence_record &record = *job.find<sequence_record>(number, 0);
        const bool valid = is_valid();
        if (!backward && threadIdx.x == 0) {
            record.sequence = sequence;
            record.logits = offsets[SB_LATTICE_LOGITS];
            record.gradient = offsets[SB_LATTICE_GRADIENT];
            record.slopes = offsets[SB_LATTICE_SLOPES];
            if (!valid) {
                record.loss = sb_nan();
            }
        }
#pragma unroll 1
        for (int first = 0; valid && first <= sequence.labels; first += blockDim.x) {
            const sb_cell total = walk_strip(first + threadIdx.x);
            if (!backward && first + threadIdx.x == sequence.labels) {
                record.total = total;
                record.loss = loss_of(total, job.lattice.log_probs);
            }
        }
    }

    /* By counting, which costs less than a pass: a sequence with slopes has a frame for
     * each label. */
    __device__ __forceinline__ void sort_labels() const {
        int32_t *classes = job.find<int32_t>(number, job.plan.classes);
        const int count = sequence.labels <= sequence.frames ? sequence.labels : 0;
        for (int stop = threadIdx.x; stop < count; stop += blockDim.x) {
            classes[stop] = class_of(stop);
        }
        __syncthreads();
        for (int stop = threadIdx.x; stop < count; stop += blockDim.x) {
            const int32_t own = classes[stop];
            int rank = 0;
            for (int other = 0; other < count; other++) {
                rank += classes[other] < own + (other < stop);
            }
            job.find<sorted_label>(number, job.plan.sorted)[rank] = {own, stop};
        }
    }
};

/* blockIdx.y picks the forward recursion or, for a gradient, the backward one or the sort. */
__global__ void __launch_bounds__(MAX_STRIP) pass_kernel(const __grid_constant__ lattice_job job) {
    int64_t offsets[SB_LATTICE_SLOTS];
    job.grid.locate(blockIdx.x, offsets);
    const pass own = {job, offsets, sb_sequence_at(&job.lattice, job.grid.operands, offsets),
                      blockIdx.x, blockIdx.y == BACKWARD};
    if (blockIdx.y == PASSES) {
        own.sort_labels();
    } else {
        own.walk();
    }
}

/* The pairwise sum over all sequences of term(number, offsets), by one block. */
template <class Term> SB_DEVICE double sum_over_batch(const lattice_job &job, Term term) {
    sb_pairwise total;
    total.count = 0;
    for (uint64_t number = threadIdx.x; number - threadIdx.x < job.grid.steps;
         number += SB_THREADS) {
        int64_t offsets[SB_LATTICE_SLOTS];
        job.grid.locate(min(number, job.grid.steps - 1), offsets);
        sb_pairwise_add(&total, sb_block_sum(number < job.grid.steps ? term(number, offsets) : 0),
                        false);
    }
    return sb_pairwise_total(&total, false);
}

__global__ void __launch_bounds__(SB_THREADS)
    verdict_kernel(const __grid_constant__ lattice_job job) {
    const sb_operand *operands = job.grid.operands;
    const auto share = [&](uint64_t, const int64_t *offsets) {
        return sb_denominator_term(job.reduction, sb_row_factor(&operands[SB_LATTICE_WEIGHTS],
                                                                offsets[SB_LATTICE_WEIGHTS]));
    };
    const double denominator =
        job.divides_by_weights ? sum_over_batch(job, share) : job.denominator;
    sb_tally bad;
    const double total = sum_over_batch(job, [&](uint64_t number, const int64_t *offsets) {
        sequence_record &record = *job.find<sequence_record>(number, 0);
        const sb_verdict verdict = sb_judge_sequence(&job.lattice, operands, offsets, record.loss,
                                                     sb_divisor_of(denominator));
        record.verdict = verdict;
        if (verdict.bad) {
            bad.add(offsets[SB_SLOT_INDEX], sb_sequence_cause(&job.lattice, operands, offsets));
        }
        if (job.reduction == SB_REDUCE_NONE) {
            sb_write_scalar(&operands[SB_LATTICE_LOSS], offsets[SB_LATTICE_LOSS], verdict.value);
        }
        return static_cast<double>(verdict.value);
    });
    sb_report(job.status, bad);
    if (job.reduction != SB_REDUCE_NONE && threadIdx.x == 0) {
        sb_write_reduced(job.reduced, total, denominator);
    }
}

size_t workspace_size(const sb_job *job) {
    return sb_lattice_workspace(job->loop->count, workspace_plan::of(sb_lattice_of(job)).size) +
           SECTOR;
}

int launch_passes(const sb_job *job, lattice_job &described) {
    const sb_lattice &lattice = described.lattice;
    const int threads = min(MAX_STRIP, (lattice.labels / SB_WARP + 1) * SB_WARP);
    void *arguments[] = {&described};
    return cudaLaunchKernel(
        reinterpret_cast<void *>(pass_kernel),
        dim3(static_cast<unsigned>(job->loop->count), lattice.with_gradient ? PASSES + 1 : 1),
        dim3(threads), arguments, 0, static_cast<cudaStream_t>(job->stream));
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        sb_totals none = sb_totals::of(job, false);
        return sb_launch_totals(cudaSuccess, job, none);
    }
    if (job->loop->count > INT32_MAX) {
        return cudaErrorInvalidConfiguration;
    }
    lattice_job described;
    described.lattice = sb_lattice_of(job);
    described.plan = workspace_plan::of(described.lattice);
    described.workspace =
        static_cast<char *>(job->workspace) + -reinterpret_cast<uintptr_t>(job->workspace) % SECTOR;
    described.reduction = job->reduction;
    described.divides_by_weights = sb_divides_by_weights(job);
    described.denominator = sb_plain_denominator(job);
    described.reduced = sb_reduced_of(job);
    described.status = sb_status::of(job);
    described.grid.set(job);
    const uint64_t blocks = described.grid.steps * blocks_for_frames(described.lattice);
    int error = sb_launch(softmax_kernel, blocks, job, described);
    error = error ? error : launch_passes(job, described);
    error = error ? error : sb_launch(verdict_kernel, 1, job, described);
    return error || !described.lattice.with_gradient
               ? error
               : sb_launch(gradient_kernel, blocks, job, described);
}

} // namespace
