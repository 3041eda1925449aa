/* A thread's share of a row's tile, and the kernel's steps over it. A team of n threads takes a
 * row, and member m takes the packs m, m + n, m + 2n and so on. So it does the first folds alone.
 */
#pragma once

#include "../row.h"
#include "cuda/floats.cuh"

namespace {

constexpr int SWEEPS = int{SECOND_SWEEP} == SB_NO_SWEEP ? 1 : 2;
template <int Number> constexpr int KIND = Number == 0 ? int{FIRST_SWEEP} : int{SECOND_SWEEP};

/* The columns whose extras and results a thread holds at once. */
constexpr int BATCH = 8;

/* Where all tensors have one type, a kernel may be compiled for it. */
constexpr int ANY_TYPE = -1;

template <int Count, int Pack, int Type = ANY_TYPE> struct share {
    int64_t first;  /* column */
    int team, live; /* packs */
    sb_real values[INPUTS][Count];

    SB_DEVICE int type_of(const sb_row &row, int slot) {
        return Type == ANY_TYPE ? row.operands[slot].type : Type;
    }

    /* The addresses of a tensor's packs, but for those of the first `skipped` columns. */
    __device__ __forceinline__ auto places(const sb_row &row, int slot, int skipped) const {
        const sb_operand &operand = row.operands[slot];
        const int64_t stride = Type == ANY_TYPE ? operand.last_stride : sb_packed_size(Type);
        const int64_t leap = team * Pack * stride;
        char *at = operand.data + row.offsets[slot] + first * stride + team * skipped * stride;
        return [=]() mutable {
            if (Type == ANY_TYPE) {
                asm("" : "+l"(at)); /* or the compiler would multiply anew for each */
            }
            char *own = at;
            at += leap;
            return own;
        };
    }

    template <int Some>
    __device__ __forceinline__ void read(const sb_row &row, int param, int skipped,
                                         sb_real (&into)[Some]) const {
        const int slot = SB_SLOT_ARGS + param;
        sb_load_floats<Pack>(type_of(row, slot), live - skipped / Pack, places(row, slot, skipped),
                             into);
    }

    __device__ __forceinline__ void load(const sb_row &row) {
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            read(row, i, 0, values[i]);
        }
    }

    /* Calls `step` with the values of column k, and keeps what it makes of them. */
    template <class Step> __device__ __forceinline__ void change(int k, Step step) {
        sb_real own[INPUTS];
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            own[i] = values[i][k];
        }
        step(own);
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            values[i][k] = own[i];
        }
    }

    /* Calls `step` with the number, the values and some extras of each column of a batch. */
    template <int Extras, class Step>
    __device__ __forceinline__ void visit_batch(const sb_row &row, int skipped, Step step) {
        sb_real extras[Extras + 1][BATCH];
        SB_UNROLL
        for (int i = 0; i < Extras; i++) {
            if (row.operands[SB_SLOT_ARGS + FIRST_EXTRA + i].data) {
                read(row, FIRST_EXTRA + i, skipped, extras[i]);
            } else {
                for (sb_real &extra : extras[i]) {
                    extra = missing_extra(i);
                }
            }
        }
        SB_UNROLL
        for (int k = 0; k < BATCH; k++) {
            sb_real own[EXTRAS + 1] = {};
            SB_UNROLL
            for (int i = 0; i < Extras; i++) {
                own[i] = extras[i][k];
            }
            change(skipped + k, [&](sb_real *column) { step(k, column, own); });
        }
    }

    /* Takes the loaded values through take() and the first `sweeps`. */
    __device__ __forceinline__ void advance(const sb_row &row, const row_state &state, int sweeps) {
        const auto step = [&](int, sb_real *own, sb_real *extras) {
            sb_real terms[2];
            take(&state, own, extras);
            SB_UNROLL
            for (int number = 0; number < sweeps; number++) {
                sweep(number, &state, own, terms);
            }
        };
        SB_UNROLL
        for (int skipped = 0; skipped < Count; skipped += BATCH) {
            if (EXTRAS_COME_LAST || skipped / Pack < live) {
                visit_batch<(EXTRAS_COME_LAST ? 0 : EXTRAS)>(row, skipped, step);
            }
        }
    }

    /* Sweeps over the columns k, k + Step, k + 2 Step and so on before k + Span, and folds their
     * terms. */
    template <int Number, int Step, int Span = Count>
    __device__ __forceinline__ void fold(const row_state &state, int k, sb_real (&terms)[2]) {
        constexpr int Kind = KIND<Number>;
        sb_real others[2] = {};
        if constexpr (Step == Span) {
            change(k, [&](sb_real *own) { sweep(Number, &state, own, others); });
        } else {
            fold<Number, 2 * Step, Span>(state, k, terms);
            fold<Number, 2 * Step, Span>(state, k + Step, others);
        }
        SB_UNROLL
        for (int i = 0; i < sb_terms_of(Kind); i++) {
            terms[i] = Step < Span       ? sb_combine(Kind, terms[i], others[i])
                       : k / Pack < live ? others[i]
                                         : sb_no_term(Kind);
        }
    }

    __device__ __forceinline__ void write(const sb_row &row, const row_state &state) {
        SB_UNROLL
        for (int skipped = 0; skipped < Count; skipped += BATCH) {
            sb_real results[BATCH];
            const auto step = [&](int k, sb_real *own, sb_real *extras) {
                results[k] = emit(&state, own, extras);
            };
            if (skipped / Pack < live) {
                visit_batch<(EXTRAS_COME_LAST ? EXTRAS : 0)>(row, skipped, step);
                sb_store_floats<Pack>(type_of(row, SB_SLOT_OUTPUT), live - skipped / Pack,
                                      places(row, SB_SLOT_OUTPUT, skipped), results);
            }
        }
    }
};

} // namespace
