/* What the token kernels are given, and how they read and write a row. */
#pragma once

#include "../cut_window.h"
#include "../repeats.h"
#include "cuda/packs.cuh"
#include "cuda/scan.cuh"
#include "cuda/status.cuh"
#include "kernel/drivers/loss.h"
#include "kernel/drivers/place.h"
#include "teams.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + FILTER_PARAM_COUNT;
constexpr int PER_THREAD = SB_BY_WIDTH(16, 8); /* the columns in a thread's registers */

struct token_job {
    sb_key key;
    uint64_t tag;
    int64_t origin;
    sb_status status;
    int type, columns;
    int logprob;        /* the op's option; for token_logprobs, whether it gives the entropy */
    bool varying;       /* some filter is a tensor */
    sb_law law;         /* where no parameter is a tensor; else just its scale */
    int team;           /* the threads of a short row, or the blocks of a long one */
    sb_batches batches; /* of long rows: a block takes one */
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
    int64_t logprob, key, logical, index;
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

template <class Element, int Count>
SB_DEVICE void load_each(strip from, int slots, int count, Element filler,
                         Element (&values)[Count]) {
    each_slot<Count>(slots, [&](int i) {
        values[i] = i < count ? from.first<Element>() : filler;
        from.data += from.stride;
    });
}

template <int Count>
SB_DEVICE void load_halves(strip from, int slots, int count, sb_real (&values)[Count]) {
    uint16_t halves[Count];
    load_each<uint16_t>(from, slots, count, from.type == SB_FLOAT16 ? 0xFC00 : 0xFF80, halves);
    each_slot<Count>(slots, [&](int i) { values[i] = sb_from_half(from.type, halves[i]); });
}

/* Reads `count` elements, and fills the other slots with -inf. */
template <int Count>
SB_DEVICE void load_values(strip from, int slots, int count, sb_real (&values)[Count]) {
    if (from.type == SB_OWN_TYPE) {
        load_each(from, slots, count, -SB_INFINITY, values);
    } else if (sb_is_half(from.type)) {
        load_halves(from, slots, count, values);
    } else {
#pragma unroll 1
        for (int i = 0; i < Count; i++) {
            /* Shifting them along needs no index, which would move the registers to memory. */
            each_slot<Count - 1>(Count, [&](int slot) { values[slot] = values[slot + 1]; });
            values[Count - 1] = i < count ? from[i] : -SB_INFINITY;
        }
    }
}

/* The same if the elements lie `Step` apart, in one instruction each; false if they do not. */
template <int Step>
SB_DEVICE bool load_spaced(strip from, int slots, int count, sb_real (&values)[PER_THREAD]) {
    if (from.type == SB_OWN_TYPE && from.stride == Step * sizeof(sb_real)) {
        load_each({from.data, Step * sizeof(sb_real)}, slots, count, -SB_INFINITY, values);
    } else if (sb_is_half(from.type) && from.stride == Step * 2) {
        load_halves({from.data, Step * 2, from.type}, slots, count, values);
    } else {
        return false;
    }
    return true;
}

/* +inf where some value is NaN. */
SB_DEVICE sb_real peak_of(const sb_real (&values)[PER_THREAD], int slots) {
    sb_real peak = -SB_INFINITY;
    bool spoiled = false;
    each_slot<PER_THREAD>(slots, [&](int i) {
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

/* False where a shift leaves the full tensor. */
SB_DEVICE bool find_places(const token_job &job, uint64_t step, row_places &places,
                           int64_t (&offsets)[SLOTS]) {
    job.grid.locate(step, offsets);
    const auto strip_in = [&](int slot) {
        const sb_operand &operand = job.grid.operands[slot];
        return strip{operand.data + offsets[slot], operand.last_stride, operand.type};
    };
    places = {strip_in(SB_SLOT_VALUES),
              strip_in(SB_SLOT_OUTPUT),
              offsets[SB_SLOT_LOGPROB],
              offsets[SB_SLOT_KEYS],
              job.origin + offsets[SB_SLOT_LOGICAL],
              offsets[SB_SLOT_INDEX]};
    return job.shift.rank == 0 || sb_apply_shift(&job.shift, &places.logical);
}

SB_DEVICE row_places places_of(const token_job &job, uint64_t step) {
    row_places places;
    int64_t offsets[SLOTS];
    find_places(job, step, places, offsets);
    return places;
}

/* False for bad arguments. */
SB_DEVICE bool open_row(const token_job &job, uint64_t step, row_places &places, sb_law &law) {
    law = job.law;
    if (!job.varying) {
        int64_t few_offsets[SLOTS];
        return find_places(job, step, places, few_offsets);
    }
    int64_t offsets[SLOTS];
    const bool placed = find_places(job, step, places, offsets);
    sb_args args = sb_args_from(job.grid.operands, job.type, job.columns, sb_source{offsets});
    return sb_start_law(&args, law.scale, &law) && placed;
}

/* Every lane of the warp must call this. */
SB_DEVICE void report_if(bool bad, const token_job &job, const row_places &places,
                         unsigned cause = SB_CAUSE_ARGUMENT) {
    sb_tally tally;
    if (bad) {
        tally.add(places.index, cause);
    }
    sb_report(job.status, tally);
}

SB_DEVICE sb_key key_of(const token_job &job, const row_places &places) {
    return sb_tagged_key(&job.grid.operands[SB_SLOT_KEYS], places.key, job.key, job.tag);
}

/* The token is -1 for a bad row. `total` is the weight of the logprob's law. */
SB_DEVICE void write_token(const token_job &job, const row_places &places, const sb_law &law,
                           int token, uint64_t total) {
    if (job.logprob) {
        sb_write_scalar(&job.grid.operands[SB_SLOT_LOGPROB], places.logprob,
                        token < 0 ? sb_nan()
                                  : sb_logprob_of(&law, job.logprob, places.values[token], total));
    }
    sb_write_integer(sb_type(places.output.type), places.output.data, int64_t{token});
}

/* Whether no row can have a filter but its temperature. */
inline bool is_unfiltered(const sb_job *job) {
    const sb_operand *args = job->operands + SB_SLOT_ARGS;
    return !args[TOP_K].data && static_cast<int64_t>(args[TOP_K].scalar.words[0]) <= 0 &&
           !args[TOP_P].data && args[TOP_P].scalar.real >= 1 && !args[MIN_P].data &&
           args[MIN_P].scalar.real <= 0;
}

/* The job must not be empty. */
void describe(const sb_job *job, token_job &described) {
    described.key = job->key;
    described.tag = job->tag;
    described.origin = job->origin;
    described.status = sb_status::of(job);
    described.type = job->type;
    described.columns = static_cast<int>(job->inner[SB_SLOT_VALUES].extents[0]);
    described.logprob =
        job->slot_count > SLOTS ? static_cast<int>(job->operands[SLOTS].scalar.words[0]) : 0;
    described.varying = false;
    for (int param = TEMPERATURE; param < FILTER_PARAM_COUNT; param++) {
        described.varying |= job->operands[SB_SLOT_ARGS + param].data != nullptr;
    }
    sb_args scalars = sb_args_from(job->operands, job->type, described.columns, sb_source{});
    sb_start_law(&scalars, sb_weight_scale(described.columns), &described.law);
    described.batches = {1, 1, 1};
    described.workspace = job->workspace;
    described.shift = job->shift ? *job->shift : sb_shift{};
    described.grid.set(job);
}

} // namespace
