/* Phases on the CPU. A team is one thread, whose lanes take neighbouring columns. */
#pragma once

#include "lanes/shuffle.h"
#include "phase.h"
#include "plugins/cpu/arrays/stage.h"
#include "plugins/cpu/tasks.h"

#define PHASE static inline __attribute__((always_inline, unused))
#define TEAM_SHARED

enum { TEAM = 1, WARP = 1 };

typedef struct {
    const phase_call *call;
    const sb_operand *operands;
    int64_t offsets[SB_MAX_SLOTS];
    const sb_loop *loop;
    sb_tally *bad;
    union {
        sb_real real;
        sb_real64 wide;
        sb_word64 integer;
    } lanes[SB_MAX_PARAMS];
    const void *staged[SB_MAX_PARAMS];
} phase_row;

static inline phase_row row_of(const placed_job *placed, sb_tally *bad) {
    return (phase_row){&placed->call, placed->job.operands, .loop = &placed->loop, .bad = bad};
}

static inline void locate(phase_row *row, int64_t step) {
    memset(row->offsets, 0, sizeof row->offsets);
    for (int i = row->loop->rank - 1; i >= 0 && step > 0; i--) {
        const sb_axis *axis = &row->loop->axes[i];
        for (int slot = 0; slot < SB_MAX_SLOTS; slot++) {
            row->offsets[slot] += step % axis->extent * axis->stride[slot];
        }
        step /= axis->extent;
    }
}

static inline sb_source source_of(phase_row *row) {
    for (int param = 0, slot = SB_SLOT_ARGS; param < SB_MAX_PARAMS; param++, slot++) {
        const sb_operand *operand = &row->operands[slot];
        const int64_t *extents = row->call->axes[slot].extents;
        row->staged[param] = extents[0] * extents[1] * extents[2] == 1 ? &row->lanes[param] : NULL;
        if (!row->staged[param]) {
            continue;
        }
        const char *at = operand->data + row->offsets[slot];
        if (operand->precision == SB_INT64) {
            row->lanes[param].integer =
                sb_splat_word64((uint64_t)sb_read_integer(operand->type, at));
        } else if (operand->precision == SB_FLOAT64) {
            row->lanes[param].wide = sb_splat64(sb_read_double(operand->type, at));
        } else {
            row->lanes[param].real = sb_splat(sb_read_entry(operand->type, at));
        }
    }
    return (sb_source){row->staged, 0};
}

PHASE void report(const phase_row *row, int cause) {
    sb_tally_add_cause(row->bad, 1, row->offsets[SB_SLOT_INDEX], cause);
}

PHASE int member(void) {
    return 0;
}

PHASE void team_sync(void) {
}

PHASE sb_scalar team_peak(sb_real peaks) {
    return sb_largest_lane(peaks);
}

#define team_sum(values) ((void)(values))

PHASE sb_scalar warp_sum(sb_real *partials) {
    for (int count = QUARTER / SB_LANES; count > 1; count /= 2) {
        for (ptrdiff_t i = 0; i < count / 2; i++) {
            partials[i] = sb_add_neighbours(partials[2 * i], partials[2 * i + 1]);
        }
    }
    sb_real sums = partials[0];
    for (int count = SB_LANES; count > 1; count /= 2) {
        sums = sb_add_neighbours(sums, sums);
    }
    return sb_first_lane(sums);
}

/* Entries of `values` that lie past the end of the strip are left as they are. */
static inline void read_columns(const strip *from, int first, int count, sb_scalar *values) {
    const int begin = first < 0 ? 0 : first, end = least_of(first + count, from->count);
    if (begin < end) {
        sb_read_line(from->type, from->data + begin * from->stride, from->stride, end - begin,
                     SB_SCALAR_TYPE, values + (begin - first));
    }
}

PHASE void read_group(strip own, strip halo, int first, int quarter, sb_real *registers) {
    sb_scalar *values = (sb_scalar *)registers;
    if (first >= 0 && first + GROUP <= own.count && quarter == QUARTER) {
        sb_read_line(own.type, own.data + first * own.stride, own.stride, GROUP, SB_SCALAR_TYPE,
                     values);
        return;
    }
    sb_fill(values, GROUP, -SB_INFINITY);
    for (int at = 0; at < GROUP; at += QUARTER, first += quarter) {
        read_columns(&own, first, quarter, values + at);
        read_columns(&halo, first - own.count, quarter, values + at);
    }
}

PHASE void write_group(strip to, int first, const sb_real *registers) {
    sb_write_line(to.type, to.data + first * to.stride, to.stride,
                  least_of(to.count - first, GROUP), registers);
}

typedef struct {
    placed_job placed;
    void (*phase)(phase_row *row);
} phase_work;

static inline void run_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const phase_work *work = data;
    phase_row row = row_of(&work->placed, bad);
    (void)task;
    for (; begin < end; begin++) {
        locate(&row, begin);
        work->phase(&row);
    }
}

#define DEFINE_PHASE(op, kind, function, places)                                                   \
    static sb_code run_##op(const sb_job *job, sb_range_runner *run_ranges) {                      \
        phase_work work;                                                                           \
        place_job(job, places, SB_COUNT(places), &work.placed);                                    \
        work.phase = function;                                                                     \
        run_ranges(job, job->loop->count,                                                          \
                   work.placed.call.axes[SB_SLOT_ARGS].extents[0] + 8 * (int64_t)GROUP, run_range, \
                   &work);                                                                         \
        return SB_OK;                                                                              \
    }                                                                                              \
    static const sb_cpu_entry entry_of_##op = {sizeof(sb_cpu_entry), NULL, run_##op};              \
    REGISTER_PHASE(op, entry_of_##op)
