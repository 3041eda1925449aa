/* The lattice driver's work on single frames, which take a warp each. */
#pragma once

#include "job.cuh"

namespace {

constexpr int CHUNK = SB_SOFTMAX_WIDTH * SB_SOFTMAX_DEPTH;

/* Block x takes some frames of sequence x / blocks_for_frames(). */
SB_INLINE unsigned blocks_for_frames(const sb_lattice &lattice) {
    return (lattice.frames + SB_WARPS - 1) / SB_WARPS;
}

SB_DEVICE int own_frame(const lattice_job &job, unsigned &sequence) {
    const unsigned blocks = blocks_for_frames(job.lattice);
    sequence = blockIdx.x / blocks;
    return blockIdx.x % blocks * SB_WARPS + threadIdx.x / SB_WARP;
}

SB_DEVICE const char *frame_at(const lattice_job &job, int64_t offset, int frame) {
    return job.grid.operands[SB_LATTICE_LOGITS].data + offset + frame * job.lattice.frame_stride;
}

/* How many of the classes first, first + 32, ... exist. */
SB_DEVICE int depth_from(const lattice_job &job, int first) {
    return (job.lattice.classes - first + SB_WARP - 1) / SB_WARP;
}

SB_DEVICE void read_chunk(const lattice_job &job, const char *frame, int first,
                          sb_real (&logits)[SB_SOFTMAX_DEPTH]) {
    const int64_t stride = job.lattice.class_stride;
    read_logits(job, frame + first * stride, SB_WARP * stride, depth_from(job, first), logits);
}

__global__ void __launch_bounds__(SB_THREADS)
    softmax_kernel(const __grid_constant__ lattice_job job) {
    unsigned number;
    const int frame = own_frame(job, number), lane = threadIdx.x % SB_WARP;
    int64_t offsets[SB_LATTICE_SLOTS];
    job.grid.locate(number, offsets);
    const sb_sequence sequence = sb_sequence_at(&job.lattice, job.grid.operands, offsets);
    if (frame >= sequence.frames) {
        return;
    }
    const char *logits = frame_at(job, offsets[SB_LATTICE_LOGITS], frame);
    const sb_real blank = read_logit(job, logits, sequence.blank);
    sb_softmax softmax = sb_empty_softmax();
#pragma unroll 1
    for (int first = 0; first < job.lattice.classes; first += CHUNK) {
        sb_real chunk[SB_SOFTMAX_DEPTH];
        read_chunk(job, logits, first + lane, chunk);
        softmax = sb_add_to_softmax(softmax, chunk, depth_from(job, first));
    }
    sb_real peak[] = {softmax.peak};
    sb_team_reduce(SB_WARP, peak, [](sb_real a, sb_real b) { return sb_max(a, b); });
    sb_real sum[] = {sb_softmax_sum_at(softmax, peak[0])};
    sb_team_sum(SB_WARP, sum);
    if (lane == 0) {
        const sb_real inverse_sum = sb_inverse_of_sum(&job.lattice, sum[0], peak);
        job.find<frame_record>(number, job.plan.frames)[frame] = {
            peak[0], inverse_sum, emission(blank, peak[0], inverse_sum)};
    }
}

/* One frame's gradient. Where that overwrites the logits, those of the labels must be read first,
 * so their slopes wait in the backward pass's spent cells until the other classes are written. */
struct frame_gradient {
    const lattice_job &job;
    const sequence_record &record;
    const frame_record softmax;
    const char *logits;
    char *gradient, *slopes; /* either may be null */
    const sorted_label *sorted;
    const sb_cell *forward;
    sb_cell *backward;

    __device__ __forceinline__ sb_real slope(sb_real logit, sb_word occupied) const {
        return slope_of(logit, softmax.peak, softmax.inverse_sum, occupied);
    }

    __device__ __forceinline__ void write(int of_class, sb_real slope, sb_real scaled) const {
        if (gradient) {
            sb_write_result(sb_type(job.grid.operands[SB_LATTICE_GRADIENT].type),
                            gradient + of_class * job.lattice.gradient_strides[1],
                            sb_as_word(scaled));
        }
        if (slopes) {
            *reinterpret_cast<sb_real *>(slopes + of_class * job.lattice.slope_strides[1]) = slope;
        }
    }

    __device__ __forceinline__ void write(int of_class, sb_real slope) const {
        write(of_class, slope, slope * record.verdict.scale + 0);
    }

    __device__ __forceinline__ bool ends_class(int at, sorted_label label) const {
        const int count = record.sequence.labels;
        return at < count && (at + 1 == count || sorted[at + 1].label_class != label.label_class);
    }

    /* Returns the blank's slope. */
    __device__ __forceinline__ sb_real find_label_slopes(int lane) const {
        const sb_cell inverse_total = sb_inverse_of_cell(record.total);
        const int count = record.sequence.labels;
        sb_word all[] = {0}, carry = 0;
        int carried_class = -1;
#pragma unroll 1
        for (int at = lane; at - lane < count; at += SB_WARP) {
            const sorted_label label = at < count ? sorted[at] : sorted_label{-2, 0};
            sb_word sum =
                at < count ? occupancy(forward[label.index], backward[label.index], inverse_total)
                           : 0;
            all[0] += sum;
            const unsigned alike = __match_any_sync(SB_ALL_LANES, label.label_class);
            const int earlier = lane - (__ffs(alike) - 1);
            SB_UNROLL
            for (int distance = 1; distance < SB_WARP; distance *= 2) {
                const sb_word behind = __shfl_up_sync(SB_ALL_LANES, sum, distance);
                sum += distance <= earlier ? behind : 0;
            }
            sum += label.label_class == carried_class ? carry : 0;
            carry = __shfl_sync(SB_ALL_LANES, sum, SB_WARP - 1);
            carried_class = __shfl_sync(SB_ALL_LANES, label.label_class, SB_WARP - 1);
            if (ends_class(at, label)) {
                backward[label.index].mantissa =
                    slope(read_logit(job, logits, label.label_class), sum);
            }
        }
        sb_team_sum(SB_WARP, all);
        return slope(read_logit(job, logits, record.sequence.blank), SB_CERTAIN - all[0]);
    }

    __device__ __forceinline__ void write_slopes(int lane) const {
        const sb_real blank = find_label_slopes(lane);
        __syncwarp();
#pragma unroll 1
        for (int first = lane; first < job.lattice.classes; first += CHUNK) {
            sb_real chunk[SB_SOFTMAX_DEPTH];
            read_chunk(job, logits, first, chunk);
            SB_UNROLL
            for (int i = 0; i < SB_SOFTMAX_DEPTH; i++) {
                if (i >= depth_from(job, first)) {
                    break;
                }
                write(first + i * SB_WARP, slope(chunk[i], 0));
            }
        }
        __syncwarp();
        for (int at = lane; at < record.sequence.labels; at += SB_WARP) {
            const sorted_label label = sorted[at];
            if (ends_class(at, label)) {
                write(label.label_class, backward[label.index].mantissa);
            }
        }
        if (lane == 0) {
            write(record.sequence.blank, blank);
        }
    }
};

__global__ void __launch_bounds__(SB_THREADS)
    gradient_kernel(const __grid_constant__ lattice_job job) {
    unsigned number;
    const int frame = own_frame(job, number), lane = threadIdx.x % SB_WARP;
    if (frame >= job.lattice.frames) {
        return;
    }
    const sequence_record record = *job.find<sequence_record>(number, 0);
    const bool has_slopes = record.verdict.has_slopes && frame < record.sequence.frames;
    const int64_t cells = int64_t{frame} * record.sequence.labels;
    const auto frame_in = [&](int slot, int64_t offset, int64_t stride) {
        char *data = job.grid.operands[slot].data;
        return data ? data + offset + frame * stride : nullptr;
    };
    const frame_gradient gradient = {
        job,
        record,
        has_slopes ? job.find<frame_record>(number, job.plan.frames)[frame] : frame_record{},
        frame_at(job, record.logits, frame),
        frame_in(SB_LATTICE_GRADIENT, record.gradient, job.lattice.gradient_strides[0]),
        frame_in(SB_LATTICE_SLOPES, record.slopes, job.lattice.slope_strides[0]),
        job.find<sorted_label>(number, job.plan.sorted),
        job.find<sb_cell>(number, job.plan.cells[FORWARD]) + cells,
        job.find<sb_cell>(number, job.plan.cells[BACKWARD]) + cells};
    if (has_slopes) {
        gradient.write_slopes(lane);
        return;
    }
    for (int of_class = lane; of_class < job.lattice.classes; of_class += SB_WARP) {
        gradient.write(of_class, record.verdict.filler, record.verdict.filler);
    }
}

} // namespace
