/* A job of element-wise losses on the device, and how the host describes it. */
#pragma once

#include "kernel/drivers/term_job.h"
#include "kernel/drivers/terms.h"

#include "cuda/packs.cuh"
#include "cuda/status.cuh"
#include "cuda/totals.cuh"

namespace {

constexpr int PACK = SB_PER_BLOCK, OWN = 2 * PACK; /* a thread's elements in a run and in a step */
constexpr int CHUNK = 16;                          /* bytes in the widest copy */
constexpr int BUFFER_BYTES = 6144; /* bytes for a warp, with which a block has all that it may */
constexpr int STEP_BYTES = SB_TERM_STEP * sizeof(sb_real);
static_assert(SB_TERM_ARGS * STEP_BYTES <= BUFFER_BYTES, "a step must fit");
constexpr int FAR = 1 << 30; /* more elements than any batch has */

enum access : int {
    ABSENT,
    UNIFORM,  /* one value for all elements */
    DENSE,    /* aligned and adjacent from first to last */
    IN_PACKS, /* so is each line, which holds whole packs */
    SCATTERED
};

/* A number of elements, as whole lines and a rest. */
struct leap {
    int64_t bytes;
    int columns, lines;
};

struct stream {
    char *data;
    access kind;
    int type;
    int staged_type, staged_size; /* rare types are converted on the way in */
    int place;                    /* in a warp's buffer */
    sb_real scalar;
    leap by_warp, by_run;
    int64_t wrap; /* further bytes for a leap that passes the end of a line */
};

struct term_axis {
    uint64_t extent, reciprocal; /* (2^64 - 1) / extent */
    int64_t stride[SB_TERM_OPERANDS];
};

/* See tiles.cuh. */
struct term_tiling {
    int width; /* of a window; or 0 for tiles of whole spans */
    unsigned lines, stacks;
    int pieces;
    bool packs; /* whether lines hold whole ones */
    double *span_sums;
};

struct term_job {
    int64_t count, span;
    int batch; /* elements */
    int reduction;
    bool by_target, weights_only, checked, backward, tiled;
    bool subtracts;         /* see sb_has_wide_pred */
    double wide_scalars[2]; /* of pred and target */
    int staged_args;        /* no later one is staged */
    bool all_dense;         /* of those */
    int plain_type;         /* of both inputs and of dense outputs, or else SB_TYPE_COUNT */
    sb_term_domain domains[SB_TERM_SETTINGS];
    sb_totals totals;
    sb_status status;
    int slots[SB_TERM_OPERANDS]; /* which name causes */
    stream streams[SB_TERM_OPERANDS];
    term_tiling tiling;
    int line; /* its length, up to FAR */
    int rank;
    term_axis axes[SB_MAX_RANK + 1]; /* fastest first */
};

access access_for(const sb_job *job, int slot, bool is_arg) {
    const sb_loop *loop = job->loop;
    const sb_operand &operand = job->operands[slot];
    const sb_axis &line = loop->axes[loop->rank - 1];
    const bool linear = sb_is_linear(loop, slot);
    const bool packable = operand.type == SB_OWN_TYPE || sb_is_half(operand.type);
    if (linear && line.stride[slot] == 0 && is_arg) {
        return UNIFORM;
    }
    if (linear && (packable || operand.type == SB_BOOL) &&
        line.stride[slot] == sb_type_size(sb_type(operand.type)) &&
        reinterpret_cast<uintptr_t>(operand.data) % CHUNK == 0) {
        return DENSE;
    }
    return packable && line.extent % PACK == 0 &&
                   sb_moves_in_packs(job, slot, line.stride[slot], loop->rank - 1)
               ? IN_PACKS
               : SCATTERED;
}

stream stream_for(const sb_job *job, const sb_term_call &call, int operand) {
    const int slot = call.slots[operand];
    stream made{nullptr, ABSENT, 0, SB_TYPE_COUNT, 0, 0, 0};
    if (slot == SB_NO_SLOT) {
        made.scalar = operand < SB_TERM_ARGS ? call.scalars[operand] : 0;
        return made;
    }
    made.data = job->operands[slot].data;
    made.kind = access_for(job, slot, operand < SB_TERM_ARGS);
    made.type = job->operands[slot].type;
    const sb_axis *line = &job->loop->axes[job->loop->rank - 1];
    const int64_t next_line = job->loop->rank > 1 ? line[-1].stride[slot] : 0;
    const int64_t extent = job->loop->rank > 1 ? line->extent : FAR;
    const auto leap_of = [&](int count) {
        const int columns = static_cast<int>(count % extent),
                  lines = static_cast<int>(count / extent);
        return leap{columns * line->stride[slot] + lines * next_line, columns, lines};
    };
    made.by_warp = leap_of(SB_WARP);
    made.by_run = leap_of(SB_TERM_RUN);
    made.wrap = next_line - extent * line->stride[slot];
    if (made.kind != UNIFORM) {
        made.staged_type = sb_is_half(made.type) || made.type == SB_BOOL ? made.type : SB_OWN_TYPE;
        made.staged_size = sb_type_size(sb_type(made.staged_type));
    }
    return made;
}

int plain_type_of(const stream *streams) {
    const int type = streams[SB_TERM_PRED].staged_type;
    const stream &target = streams[SB_TERM_TARGET], &gradient = streams[SB_TERM_GRADIENT];
    const bool plain =
        type != SB_BOOL && (target.kind == ABSENT || target.staged_type == type) &&
        streams[SB_TERM_LOSS].kind <= DENSE &&
        (gradient.kind == ABSENT || (gradient.kind == DENSE && gradient.type == type));
    return plain ? type : SB_TYPE_COUNT;
}

/* Sets the streams and the batch, for a pass over all arguments or over the weights alone. */
void describe_streams(const sb_job *job, const sb_term_call &call, term_job &out) {
    int bytes = 0; /* for an element */
    out.subtracts = SB_OF_DIFFERENCE && !out.weights_only && sb_has_wide_pred(job);
    for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
        const bool used = !out.weights_only || operand == SB_TERM_WEIGHT;
        out.streams[operand] = used ? stream_for(job, call, operand) : stream{};
        if (out.subtracts && operand <= SB_TERM_TARGET) {
            out.streams[operand].kind = SCATTERED;
            out.streams[operand].staged_type = SB_OWN_TYPE;
            out.streams[operand].staged_size = sizeof(sb_real);
            out.wide_scalars[operand] = job->operands[SB_SLOT_ARGS + operand].scalar.real;
        }
        bytes += operand < SB_TERM_ARGS ? out.streams[operand].staged_size : 0;
    }
    /* Results that cannot go straight to memory wait at the buffer's end. Those of a batch's last
     * step need no place of their own, since all arguments have been read by then. */
    stream &loss = out.streams[SB_TERM_LOSS], &gradient = out.streams[SB_TERM_GRADIENT];
    loss.place = gradient.place = BUFFER_BYTES - STEP_BYTES;
    const int buffer = max(loss.kind, gradient.kind) > DENSE ? loss.place : BUFFER_BYTES;
    out.batch = SB_SHORTEST_SPAN;
    while (2 * out.batch <= out.span && 2 * out.batch * max(bytes, 1) <= buffer) {
        out.batch *= 2;
    }
    while (out.batch > SB_TERM_STEP && out.batch * bytes > buffer) {
        out.batch /= 2;
    }
    out.plain_type = plain_type_of(out.streams);
    out.all_dense = true;
    out.staged_args = 0;
    for (int arg = 0, place = 0; arg < SB_TERM_ARGS; arg++) {
        out.streams[arg].place = place;
        place += out.batch * out.streams[arg].staged_size;
        out.staged_args = out.streams[arg].kind >= DENSE ? arg + 1 : out.staged_args;
        out.all_dense &= out.streams[arg].kind <= DENSE;
    }
}

void describe_axes(const sb_loop *loop, const sb_term_call &call, term_job &out) {
    out.rank = loop->rank;
    out.line = loop->rank > 1
                   ? static_cast<int>(min(loop->axes[loop->rank - 1].extent, int64_t{FAR}))
                   : FAR;
    for (int i = 0; i < loop->rank; i++) {
        const sb_axis &axis = loop->axes[loop->rank - 1 - i];
        out.axes[i].extent = static_cast<uint64_t>(axis.extent);
        out.axes[i].reciprocal = UINT64_MAX / out.axes[i].extent;
        for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
            out.axes[i].stride[operand] = axis.stride[call.slots[operand]];
        }
    }
}

} // namespace
