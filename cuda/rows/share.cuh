/* What one thread does with its share of a row. */
#pragma once

#include "cap.cuh"
#include "moves.cuh"

namespace {

/* A row with a narrow band of busy edges takes the fast path, and after turn_to_busy_edges() only a
 * thread's first run can be busy. A capped row takes it too, with the cap applied around it. */
enum row_care { ANY_ROW, FAST_PATH_ROW, NARROW_BAND_ROW, CAPPED_ROW };

__host__ __device__ constexpr int sums_for(row_care care) {
    return care == ANY_ROW ? int{SUMS} : int{SB_FAST_PATH_SUMS};
}

__host__ __device__ constexpr int kept_for(row_care care) {
    return care == ANY_ROW ? int{KEPT} : int{SB_FAST_PATH_KEPT};
}

/* The edges of a narrow band, with an idle one on each side. */
constexpr int BAND_EDGES = 3 * GROUP_THREADS;

SB_INLINE bool has_narrow_band(const row_job &job, const row_place &row) {
    const sb_range busy = busy_edges(&row.prepared);
    return job.team >= GROUP_THREADS && busy.high - busy.low < BAND_EDGES - 2;
}

/* The threads of a group share out the band's edges, and each then looks up those of its run. */
SB_DEVICE run_edges edges_in_band(const row_place &row, int first) {
    __shared__ sb_real bands[SB_THREADS / GROUP_THREADS][BAND_EDGES];
    sb_real *band = bands[threadIdx.x / GROUP_THREADS];
    const int member = threadIdx.x % GROUP_THREADS;
    const int start = static_cast<int>(ceil(busy_edges(&row.prepared).low)) - 1;
    __syncwarp();
    SB_UNROLL
    for (int at = 0; at < BAND_EDGES; at += GROUP_THREADS) {
        band[member + at] = at_edge(&row.prepared, static_cast<sb_real>(start + member) + at);
    }
    __syncwarp();
    run_edges bins = run_edges::counted_from(first);
    SB_UNROLL
    for (int i = 0; i <= RUN; i++) {
        bins.at_edges[i] = band[max(min(first - start + i, BAND_EDGES - 1), 0)];
    }
    return bins;
}

/* Out of line, or the compiler would spend 16 predicated moves on every good row. */
__device__ __noinline__ sb_real filler_for(sb_row_fate fate) {
    return sb_filler_for(fate);
}

/* A Type other than -1 is that of all inputs and the output. */
template <row_kind Kind, class Column = int, int Type = -1>
struct share : share_place<Kind, Column> {
    using place = share_place<Kind, Column>;
    using place::ahead, place::first, place::has, place::left, place::place, place::quarter;

    run_inputs inputs[QUARTERS];
    run_terms runs[QUARTERS];
    run_values results[QUARTERS];

    __device__ __forceinline__ void read(const row_job &job, const row_place &row,
                                         warp_stage &stage) {
        SB_UNROLL
        for (int input = 0; input < INPUTS; input++) {
            const row_tensor &from = job.inputs[input];
            const int type = Type < 0 ? from.type : Type;
            const char *start = row.inputs[input];
            run_values values[QUARTERS];
            half_run halves[QUARTERS];
            if (!place::FULL && type != SB_OWN_TYPE && !sb_is_half(type)) {
                SB_UNROLL
                for (int run = 0; run < QUARTERS; run++) {
                    values[run] =
                        read_run(type, from.stride, start + (first + ahead(run)) * from.stride,
                                 left - ahead(run));
                }
            } else if (sb_is_half(type)) {
                const uint16_t minus_infinity = type == SB_FLOAT16 ? 0xFC00 : 0xFF80;
                place::load(from, reinterpret_cast<const uint16_t *>(start), minus_infinity, stage,
                            halves);
                type == SB_FLOAT16 ? widen(SB_FLOAT16, halves, values)
                                   : widen(SB_BFLOAT16, halves, values);
            } else {
                place::load(from, reinterpret_cast<const sb_real *>(start), -SB_INFINITY, stage,
                            values);
            }
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                inputs[run].of[input] = values[run];
            }
        }
    }

    __device__ __forceinline__ void raise(row_peaks &peaks) const {
        SB_UNROLL
        for (int input = 0; input < PEAKS; input++) {
            SB_UNROLL
            for (int at = 0; at < THREAD_COLUMNS; at++) {
                peaks.of[input] = sb_max(inputs[at / RUN].of[input].at[at % RUN], peaks.of[input]);
            }
        }
    }

    /* `Ragged` tells that the row ends among the warp's columns, which spares registers. */
    template <row_care Care, bool Ragged = false>
    __device__ __forceinline__ void make_terms(const row_job &job, const row_place &row,
                                               const row_peaks &peaks) {
        constexpr bool IN_LINE = Care == ANY_ROW && SB_BITS == 32 && SB_ROW_OFTEN_LONG;
        run_values shared[QUARTERS]; /* all on their way before the first is needed */
        SB_UNROLL
        for (int run = 0; run < QUARTERS && IN_LINE; run++) {
            shared[run] = shared_run(job, first + ahead(run), count_in(run));
        }
        run_edges band;
        if constexpr (SB_ROW_TAILS && Care == NARROW_BAND_ROW) {
            band = edges_in_band(row, first + ahead(0));
        }
        if (Care == CAPPED_ROW) {
            cap_inputs(row);
        }
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            const Column column = first + ahead(run);
            if ((Care == ANY_ROW || Kind == SHORT_ROW) && !has(run, 0)) {
                runs[run] = {};
            } else if (Care != ANY_ROW) {
                make_fast_path_run<Care>(row, peaks, run, band);
            } else if (IN_LINE) {
                runs[run] = add_up_any_run(job, row, peaks, inputs[run], shared[run], column,
                                           count_in(run));
            } else {
                runs[run] = add_up_rare_run(job, row, peaks, inputs[run], column, count_in(run));
            }
        }
        if (Care != ANY_ROW && Kind >= LONG_ROW && (Ragged || !place::is_full())) {
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                runs[run].clear_past(left - ahead(run));
            }
        }
    }

    /* Terms are often the kept values too. To keep them in one register each, the thread that has
     * the label leaves them as they are and adds them again. */
    template <int Sums>
    __device__ __forceinline__ void add_terms(const row_place &row, sb_real (&sums)[Sums]) const {
        SB_UNROLL
        for (int sum = 0; sum < Sums; sum++) {
            sums[sum] = add_in_order([&](int run, int i) { return runs[run].terms[i][sum]; });
        }
        int label;
        if (has_label(row, label)) {
            asm volatile(""); /* which keeps this a branch */
            sums[0] = add_in_order([&](int run, int i) {
                return label == ahead(run) + i ? 0 : runs[run].terms[i][0];
            });
        }
    }

    __device__ __forceinline__ void make_results(const row_place &row, const row_result &result,
                                                 bool fast_path) {
        SB_UNROLL
        for (int at = 0; at < THREAD_COLUMNS; at++) {
            results[at / RUN].at[at % RUN] =
                emit(&row.prepared, runs[at / RUN].kept[at % RUN], result.factors, fast_path);
        }
    }

    __device__ __forceinline__ void scale_results(const row_place &row) {
        SB_UNROLL
        for (int at = 0; at < THREAD_COLUMNS; at++) {
            /* Every NaN that a GPU's float32 product makes is ours already. */
            sb_real &value = results[at / RUN].at[at % RUN];
            value = SB_BITS == 32 ? value * row.scale : sb_canonical(value * row.scale);
        }
    }

    __device__ __forceinline__ void write_scaled(const row_job &job, const row_place &row,
                                                 sb_row_fate fate, warp_stage &stage) {
        if (fate != SB_ROW_GOOD) {
            const sb_real filler = filler_for(fate);
            SB_UNROLL
            for (int at = 0; at < THREAD_COLUMNS; at++) {
                results[at / RUN].at[at % RUN] = filler;
            }
        }
        const row_tensor &to = job.output;
        const int type = Type < 0 ? to.type : Type;
        if (sb_is_half(type)) {
            half_run halves[QUARTERS];
            type == SB_FLOAT16 ? narrow(SB_FLOAT16, halves) : narrow(SB_BFLOAT16, halves);
            place::store(to, reinterpret_cast<uint16_t *>(row.output), stage, halves);
        } else {
            place::store(to, reinterpret_cast<sb_real *>(row.output), stage, results);
        }
    }

    /* For a kernel that does not finish its rows late. */
    __device__ __forceinline__ void write(const row_job &job, const row_place &row,
                                          const row_result &result, warp_stage &stage) {
        mend_label(row, result);
        scale_results(row);
        write_scaled(job, row, fate_of(row, result.value), stage);
    }

    /* A plane holds one value for each of a warp's columns. */
    __device__ __forceinline__ run_values &stashed(warp_stage &plane, int run) const {
        return *reinterpret_cast<run_values *>(plane.columns + place::staged_at(run));
    }

    template <int Kept> __device__ __forceinline__ void stash_kept(warp_stage *planes) const {
        SB_UNROLL
        for (int at = 0; at < Kept * QUARTERS; at++) {
            const int plane = at / QUARTERS;
            const auto &kept = runs[at % QUARTERS].kept;
            stashed(planes[plane], at % QUARTERS) = {kept[0][plane], kept[1][plane], kept[2][plane],
                                                     kept[3][plane]};
        }
    }

    template <int Kept> __device__ __forceinline__ void restore_kept(warp_stage *planes) {
        SB_UNROLL
        for (int at = 0; at < Kept * QUARTERS; at++) {
            const run_values kept = stashed(planes[at / QUARTERS], at % QUARTERS);
            SB_UNROLL
            for (int i = 0; i < RUN; i++) {
                runs[at % QUARTERS].kept[i][at / QUARTERS] = kept.at[i];
            }
        }
    }

    /* Stands in for read(), for a caller that loads runs of Type itself. */
    template <class Halves> __device__ __forceinline__ void take(const Halves &halves) {
        run_values values[QUARTERS];
        widen(sb_type(Type), halves, values);
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            inputs[run].of[0] = values[run];
            for (auto &value : inputs[run].of[0].at) {
                asm volatile("" : "+f"(value)); /* now, so that `halves` are free to be loaded */
            }
        }
    }

  private:
    __device__ __forceinline__ int count_in(int run) const {
        return place::FULL ? RUN : min(left - ahead(run), RUN);
    }

    SB_DEVICE void widen(sb_type type, const half_run *halves, run_values *values) {
        SB_UNROLL
        for (int at = 0; at < THREAD_COLUMNS; at++) {
            values[at / RUN].at[at % RUN] =
                sb_half_of(type, halves[at / RUN].pairs[at % RUN / 2], at % 2);
        }
    }

    __device__ __forceinline__ void narrow(sb_type type, half_run *halves) const {
        SB_UNROLL
        for (int at = 0; at < THREAD_COLUMNS; at += 2) {
            const sb_real *pair = &results[at / RUN].at[at % RUN];
            halves[at / RUN].pairs[at % RUN / 2] = sb_to_half_pair(type, pair[0], pair[1]);
        }
    }

    __device__ __forceinline__ void cap_inputs(const row_place &row) {
        run_values values[] = {inputs[0].of[0], inputs[1].of[0], inputs[2].of[0], inputs[3].of[0]};
        cap_runs(row.prepared, values);
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            inputs[run].of[0] = values[run];
        }
    }

    template <row_care Care>
    __device__ __forceinline__ void make_fast_path_run(const row_place &row, const row_peaks &peaks,
                                                       int run, const run_edges &band) {
        run_edges bins = run_edges::counted_from(static_cast<int>(first) + ahead(run));
        if (SB_ROW_TAILS && Care == NARROW_BAND_ROW && run == 0) {
            bins = band;
        } else if (SB_ROW_TAILS && Care != NARROW_BAND_ROW && !bins.are_idle(row)) {
            bins.visit(row);
        }
        runs[run] = add_up_run(row, peaks, inputs[run], bins, {}, true);
        SB_UNROLL
        for (int i = 0; i < RUN && Care == CAPPED_ROW; i++) {
            runs[run].kept[i][0] *= slope_at(&row.prepared, inputs[run].of[0].at[i]);
        }
        if (Kind == SHORT_ROW && !has(run, RUN - 1)) {
            runs[run].clear_past(left - ahead(run));
        }
    }

    template <class Term> SB_DEVICE sb_real add_in_order(Term term) {
        sb_real partials[RUN];
        SB_UNROLL
        for (int i = 0; i < RUN; i++) {
            partials[i] = (term(0, i) + term(2, i)) + (term(1, i) + term(3, i));
        }
        return (partials[0] + partials[1]) + (partials[2] + partials[3]);
    }

    /* If so, `distance` is the label's from `first`. */
    __device__ __forceinline__ bool has_label(const row_place &row, int &distance) const {
        const std::make_unsigned_t<Column> label = static_cast<Column>(row.label) - first;
        distance = static_cast<int>(label);
        return LABELLED && label < QUARTERS * quarter && (label & (quarter - 1)) < RUN;
    }

    __device__ __forceinline__ void mend_label(const row_place &row, const row_result &result) {
        int label;
        if (has_label(row, label)) {
            SB_UNROLL
            for (int at = 0; at < THREAD_COLUMNS; at++) {
                if (label == ahead(at / RUN) + at % RUN) {
                    results[at / RUN].at[at % RUN] = result.factors[SB_AT_LABEL];
                }
            }
        }
    }
};

} // namespace
