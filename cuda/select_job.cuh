/* What both kernels of the select driver are given, and how they read and write a row. */
#include <samebits/drivers/select_window.h>

#include "packs.cuh"
#include "scan.cuh"
#include "status.cuh"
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
    sb_real scale;
    int team; /* the threads of a short row, or the blocks of a long one */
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

    __device__ __forceinline__ sb_real operator[](int index) const {
        return sb_read_as<sb_real>(type, data + index * stride);
    }
};

/* All that a row needs of its offsets. */
struct row_places {
    strip values, output;
    int64_t score, key, logical, index;
};

/* Calls `visit` for the first `slots` registers of an array, and perhaps a few more. */
template <int Count, class Visit> SB_DEVICE void each_slot(int slots, Visit visit) {
    SB_UNROLL
    for (int slot = 0; slot < Count; slot++) {
        if (slot % 4 == 0 && slot >= slots) {
            break;
        }
        visit(slot);
    }
}

/* Reads `count` elements, and fills the other slots with -inf. */
SB_DEVICE void load_held(strip from, int slots, int count, sb_real (&values)[HELD]) {
    if (from.type == SB_OWN_TYPE) {
        each_slot<HELD>(slots, [&](int i) {
            values[i] = i < count ? *reinterpret_cast<const sb_real *>(from.data + i * from.stride)
                                  : -SB_INFINITY;
        });
    } else if (sb_is_half(from.type)) {
        const uint16_t filler = from.type == SB_FLOAT16 ? 0xFC00 : 0xFF80;
        uint16_t halves[HELD];
        each_slot<HELD>(slots, [&](int i) {
            halves[i] = i < count ? *reinterpret_cast<const uint16_t *>(from.data + i * from.stride)
                                  : filler;
        });
        each_slot<HELD>(slots, [&](int i) {
            values[i] =
                from.type == SB_FLOAT16 ? sb_from_float16(halves[i]) : sb_from_bfloat16(halves[i]);
        });
    } else {
#pragma unroll 1
        for (int i = 0; i < HELD; i++) {
            const sb_real value = i < count ? from[i] : -SB_INFINITY;
            each_slot<HELD>(HELD,
                            [&](int slot) { values[slot] = slot == i ? value : values[slot]; });
        }
    }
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

template <class Value, int Count> SB_DEVICE void team_max(int team, Value (&values)[Count]) {
    sb_team_reduce(team, values, [](Value a, Value b) { return max(a, b); });
}

template <class Value> SB_DEVICE Value team_largest(int team, Value own) {
    Value values[] = {own};
    team_max(team, values);
    return values[0];
}

template <class Value> SB_DEVICE Value team_total(int team, Value own) {
    Value values[] = {own};
    sb_team_sum(team, values);
    return values[0];
}

SB_DEVICE sb_real kept_odds(const sb_law &law, sb_real value, int column) {
    return sb_kept_odds(&law, sb_odds_at(&law, value), sb_is_within(law.cut, value, column));
}

SB_DEVICE uint64_t kept_weight(const sb_law &law, sb_real value, int column) {
    return sb_weight_of(&law, kept_odds(law, value, column));
}

/* False for bad arguments. */
SB_DEVICE bool open_row(const select_job &job, uint64_t row, row_places &places, sb_law &law) {
    int64_t offsets[SLOTS], origin = job.origin;
    job.grid.locate(row, offsets);
    const auto strip_in = [&](int slot) {
        const sb_operand &operand = job.grid.operands[slot];
        return strip{operand.data + offsets[slot], operand.last_stride, operand.type};
    };
    const bool placed = sb_apply_shift(&job.shift, &origin);
    places = {strip_in(SB_SLOT_VALUES), strip_in(SB_SLOT_OUTPUT),          offsets[SB_SLOT_SCORE],
              offsets[SB_SLOT_KEYS],    origin + offsets[SB_SLOT_LOGICAL], offsets[SB_SLOT_INDEX]};
    sb_args args = sb_args_from(job.grid.operands, job.type, job.columns, sb_source{offsets});
    return sb_start_law(&args, job.scale, &law) && placed;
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
    const strip to = output.from(first, step);
    each_slot<HELD>(count, [&](int i) {
        const sb_real share =
            total ? kept_odds(law, values[i], first + i * step) * factor : sb_nan();
        if (i < count && sb_is_half(to.type)) {
            *reinterpret_cast<uint16_t *>(to.data + i * to.stride) =
                to.type == SB_FLOAT16 ? sb_to_float16(share) : sb_to_bfloat16(share);
        } else if (i < count) {
            *reinterpret_cast<sb_real *>(to.data + i * to.stride) = share;
        }
    });
}
#endif

} // namespace
