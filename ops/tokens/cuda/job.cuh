/* What both kernels of the select driver are given, and how they read and write a row. */
#pragma once

#include "../cut_window.h"

#include "cuda/packs.cuh"
#include "cuda/scan.cuh"
#include "cuda/status.cuh"
#include "teams.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
constexpr int HELD = SB_BY_WIDTH(16, 8); /* the columns in a thread's registers */

struct select_job {
    sb_key key;
    uint64_t tag;
    int64_t origin;
    sb_status status;
    int type, columns;
    bool varying;
    sb_law law; /* where no parameter is a tensor; else just its scale */
    int team;   /* the threads of a short row, or the blocks of a long one */
    void *workspace;
    sb_shift shift; /* of rank 0 where there is none */
    sb_grid<SLOTS> grid;
};

/* Evenly spaced elements of a tensor. */
struct strip {
    char *data;
    int64_t stride;
    int type;

    __device__ __forceinline__ strip from(int first, int step = 1) const {
        return {data + first * stride, step * stride, type};
    }

    /* A row is never read after it is written, even in place. */
    template <class Element> __device__ __forceinline__ Element first() const {
        return __ldg(reinterpret_cast<const Element *>(data));
    }

    __device__ __forceinline__ sb_real operator[](int index) const {
        const strip at = from(index);
        return type == SB_OWN_TYPE ? at.first<sb_real>()
                                   : static_cast<sb_real>(sb_read_double(sb_type(type), at.data));
    }
};

/* All that a row needs of its offsets. */
struct row_places {
    strip values, output;
    int64_t score, key, logical, index;
};

/* Calls `visit` for the first `slots` registers of an array, and perhaps one more. */
template <int Count, class Visit> SB_DEVICE void each_slot(int slots, Visit visit) {
    SB_UNROLL
    for (int slot = 0; slot < Count; slot++) {
        if (slot % 2 == 0 && slot >= slots) {
            break;
        }
        visit(slot);
    }
}

template <class Element>
SB_DEVICE void load_each(strip from, int slots, int count, Element filler, Element (&held)[HELD]) {
    each_slot<HELD>(slots, [&](int i) {
        held[i] = i < count ? from.first<Element>() : filler;
        from.data += from.stride;
    });
}

SB_DEVICE void load_halves(strip from, int slots, int count, sb_real (&held)[HELD]) {
    uint16_t halves[HELD];
    load_each<uint16_t>(from, slots, count, from.type == SB_FLOAT16 ? 0xFC00 : 0xFF80, halves);
    each_slot<HELD>(slots, [&](int i) { held[i] = sb_from_half(from.type, halves[i]); });
}

/* Reads `count` elements, and fills the other slots with -inf. */
SB_DEVICE void load_held(strip from, int slots, int count, sb_real (&held)[HELD]) {
    if (from.type == SB_OWN_TYPE) {
        load_each(from, slots, count, -SB_INFINITY, held);
    } else if (sb_is_half(from.type)) {
        load_halves(from, slots, count, held);
    } else {
#pragma unroll 1
        for (int i = 0; i < HELD; i++) {
            const sb_real value = i < count ? from[i] : -SB_INFINITY;
            each_slot<HELD>(HELD, [&](int slot) { held[slot] = slot == i ? value : held[slot]; });
        }
    }
}

/* The same if the elements lie `Step` apart, in one instruction each; false if they do not. */
template <int Step>
SB_DEVICE bool load_spaced(strip from, int slots, int count, sb_real (&held)[HELD]) {
    if (from.type == SB_OWN_TYPE && from.stride == Step * sizeof(sb_real)) {
        load_each({from.data, Step * sizeof(sb_real)}, slots, count, -SB_INFINITY, held);
    } else if (sb_is_half(from.type) && from.stride == Step * 2) {
        load_halves({from.data, Step * 2, from.type}, slots, count, held);
    } else {
        return false;
    }
    return true;
}

/* +inf where some value is NaN. */
SB_DEVICE sb_real peak_of(const sb_real (&values)[HELD], int slots) {
    sb_real peak = -SB_INFINITY;
    bool spoiled = false;
    each_slot<HELD>(slots, [&](int i) {
        peak = sb_max(values[i], peak);
        spoiled |= sb_is_nan(values[i]);
    });
    return spoiled ? SB_INFINITY : peak;
}

SB_DEVICE sb_real kept_odds(const sb_law &law, sb_real value, int column) {
    return sb_kept_odds(&law, sb_odds_at(&law, value), sb_is_within(law.cut, value, column));
}

SB_DEVICE uint64_t kept_weight(const sb_law &law, sb_real value, int column) {
    return sb_weight_of(&law, kept_odds(law, value, column));
}

/* False for bad arguments. */
SB_DEVICE bool open_row(const select_job &job, uint64_t row, row_places &places, sb_law &law) {
    const auto find_places = [&](int64_t(&offsets)[SLOTS]) {
        job.grid.locate(row, offsets);
        const auto strip_in = [&](int slot) {
            const sb_operand &operand = job.grid.operands[slot];
            return strip{operand.data + offsets[slot], operand.last_stride, operand.type};
        };
        places = {strip_in(SB_SLOT_VALUES),
                  strip_in(SB_SLOT_OUTPUT),
                  offsets[SB_SLOT_SCORE],
                  offsets[SB_SLOT_KEYS],
                  job.origin + offsets[SB_SLOT_LOGICAL],
                  offsets[SB_SLOT_INDEX]};
        return job.shift.rank == 0 || sb_apply_shift(&job.shift, &places.logical);
    };
    law = job.law;
    if (!job.varying) {
        int64_t few_offsets[SLOTS];
        return find_places(few_offsets);
    }
    int64_t offsets[SLOTS];
    const bool placed = find_places(offsets);
    sb_args args = sb_args_from(job.grid.operands, job.type, job.columns, sb_source{offsets});
    return sb_start_law(&args, law.scale, &law) && placed;
}

/* Every lane of the warp must call this. */
SB_DEVICE void report_if(bool bad, const select_job &job, const row_places &places) {
    sb_tally tally;
    if (bad) {
        tally.add(places.index);
    }
    sb_report(job.status, tally);
}

#if SB_DRAWS
SB_DEVICE uint64_t target_of(const select_job &job, const row_places &places, uint64_t total) {
    const sb_key key = sb_key_at(&job.grid.operands[SB_SLOT_KEYS], places.key, job.key);
    return sb_draw_target(key, job.tag, places.logical, total);
}

SB_DEVICE bool rescores(const select_job &job, sb_law &law) {
    const sb_args args = sb_args_from(job.grid.operands, job.type, job.columns, sb_source{});
    return sb_rescore(&args, &law);
}

/* The column is -1 for a bad row. */
SB_DEVICE void write_draw(const select_job &job, const row_places &places, const sb_law &law,
                          int column, uint64_t total) {
    const sb_operand &scores = job.grid.operands[SB_SLOT_SCORE];
    if (scores.data) {
        sb_write_scalar(&scores, places.score,
                        column < 0 ? sb_nan() : sb_score_of(&law, places.values[column], total));
    }
    sb_write_integer(sb_type(places.output.type), places.output.data, int64_t{column});
}
#else
/* Writes `count` shares, of columns that are `step` apart. `total` is 0 for a bad row. */
SB_DEVICE void write_shares(strip output, const sb_law &law, uint64_t total, int first, int step,
                            int count, const sb_real (&values)[HELD]) {
    const sb_real factor = sb_share_factor(&law, total);
    sb_real shares[HELD];
    each_slot<HELD>(count, [&](int i) {
        shares[i] = total ? kept_odds(law, values[i], first + i * step) * factor : sb_nan();
    });
    const auto store = [&](auto convert) {
        strip to = output.from(first, step);
        each_slot<HELD>(count, [&](int i) {
            if (i < count) {
                __stwb(reinterpret_cast<decltype(convert(0)) *>(to.data), convert(shares[i]));
            }
            to.data += to.stride;
        });
    };
    if (sb_is_half(output.type)) {
        store([&](float x) {
            return static_cast<uint16_t>(sb_to_half_pair(sb_type(output.type), x, x));
        });
    } else {
        store([](sb_real x) { return x; });
    }
}
#endif

} // namespace
