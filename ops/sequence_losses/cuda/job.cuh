/* A lattice job on the device: its workspace, and how its kernels read logits. */
#pragma once

#include "../lattice.h"
#include "cuda/packs.cuh"
#include "cuda/status.cuh"
#include "cuda/teams.cuh"

namespace {

constexpr int MAX_STRIP = 512; /* the stops that a block's threads hold at once */
constexpr size_t SECTOR = 32;  /* bytes, to which the workspace is aligned */
enum { FORWARD, BACKWARD, PASSES };

struct __align__(16) frame_record {
    sb_real peak, inverse_sum;
    sb_cell blank;
};

struct sequence_record {
    sb_sequence sequence;
    int64_t logits, gradient, slopes; /* offsets */
    sb_cell total;
    sb_real loss;
    sb_verdict verdict;
};

/* Labels in the order of their classes. */
struct sorted_label {
    int32_t label_class, index;
};

/* Where things lie in a sequence's part of the workspace, which starts with its record. */
struct workspace_plan {
    size_t frames, classes, sorted, edges[PASSES], cells[PASSES], size;

    static workspace_plan of(const sb_lattice &lattice) {
        size_t used = 0;
        const auto claim = [&](size_t count, size_t size) {
            const size_t start = used;
            used += sb_divide_up(count * size, SECTOR) * SECTOR;
            return start;
        };
        const size_t kept = lattice.with_gradient ? lattice.labels : 0;
        workspace_plan plan;
        claim(1, sizeof(sequence_record));
        plan.frames = claim(lattice.frames, sizeof(frame_record));
        plan.classes = claim(kept, sizeof(int32_t));
        plan.sorted = claim(kept, sizeof(sorted_label));
        for (int pass = 0; pass < PASSES; pass++) {
            plan.edges[pass] =
                claim(lattice.labels < MAX_STRIP ? 0 : lattice.frames + 1, sizeof(sb_cell));
            plan.cells[pass] = claim(kept * lattice.frames, sizeof(sb_cell));
        }
        plan.size = used;
        return plan;
    }
};

struct lattice_job {
    sb_lattice lattice;
    workspace_plan plan;
    char *workspace;
    int reduction;
    bool divides_by_weights;
    double denominator;
    sb_reduced reduced;
    sb_status status;
    sb_grid<SB_LATTICE_SLOTS> grid;

    template <class Item>
    __device__ __forceinline__ Item *find(uint64_t sequence, size_t place) const {
        return reinterpret_cast<Item *>(workspace + sequence * plan.size + place);
    }
};

/* Calls `use` with the logits' type as a constant where it is a common one, so that a batch of
 * loads is not split by branches. */
template <class Use> SB_DEVICE void with_logit_reader(const lattice_job &job, Use use) {
    const int type = job.grid.operands[SB_LATTICE_LOGITS].type;
    if (type == SB_OWN_TYPE) {
        use([](const char *at) { return *reinterpret_cast<const sb_real *>(at); });
    } else if (sb_is_half(type)) {
        use([=](const char *at) {
            return sb_from_half(type, *reinterpret_cast<const uint16_t *>(at));
        });
    } else {
        use([=](const char *at) { return sb_real(sb_read_rare_type(sb_type(type), at)); });
    }
}

/* Logits that lie `stride` bytes apart, of which the first `count` exist; the rest are -inf. */
template <int Count>
SB_DEVICE void read_logits(const lattice_job &job, const char *first, int64_t stride, int count,
                           sb_real (&logits)[Count]) {
    with_logit_reader(job, [&](auto read) {
        SB_UNROLL
        for (int i = 0; i < Count; i++) {
            logits[i] = i < count ? read(first + i * stride) : -SB_INFINITY;
        }
    });
}

SB_DEVICE sb_real read_logit(const lattice_job &job, const char *frame, int of_class) {
    sb_real logit[1];
    read_logits(job, frame + of_class * job.lattice.class_stride, 0, 1, logit);
    return logit[0];
}

} // namespace
