/* The sums of a strand. A team of threads holds a few of its rows in registers, and uses them for
 * the residuals and then for x^T r. */
#pragma once

#include "cuda/trees.cuh"
#include "job.cuh"

namespace {

/* A thread's share of some rows, with zeros past the matrix's edges. */
template <int Rows> struct row_values { sb_real x[Rows][OWN], y[Rows]; };

struct strand_sums {
    sb_real columns[OWN] = {}, squares[SB_SQUARES] = {};
};

/* Members take four columns each in turn. This is the way from a member's first to its `own`th. */
SB_DEVICE int column_of(int team, int own) {
    return own / 4 * 4 * team + own % 4;
}

/* Calls visit(own) for the first of each four columns in use. */
template <class Visit> SB_DEVICE void for_each_four(int fours, Visit visit) {
    SB_UNROLL
    for (int own = 0; own < OWN && own < 4 * fours; own += 4) {
        visit(own);
    }
}

/* A thread's place in a matrix. */
struct member {
    int64_t first_row, first_column;
    int columns; /* from its first to the slab's end */

    __device__ __forceinline__ member(const sb_linear &plan, int64_t thread, int64_t slab) {
        const int64_t strand = thread >> (__ffs(plan.team) - 1);
        const int64_t in_band = strand & (plan.strands - 1);
        first_row = (strand - in_band) * plan.length + in_band;
        first_column = slab * SLAB + 4 * (thread & (plan.team - 1));
        columns = static_cast<int>(min(plan.columns - first_column, int64_t{SLAB}));
    }
};

template <class Stored, int Count>
struct alignas(Count > 1 ? SB_PER_BLOCK * sizeof(Stored) : sizeof(Stored)) pack {
    Stored each[Count];
};

/* A small team reads half a cache line at a time, so the first read asks for all of it. */
template <class Pack> SB_DEVICE Pack load_pack(const char *at) {
    if constexpr (sizeof(Pack) == sizeof(uint4)) {
        uint4 words;
        asm volatile("ld.global.L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "l"(at));
        Pack loaded;
        memcpy(&loaded, &words, sizeof loaded);
        return loaded;
    } else {
        return *reinterpret_cast<const Pack *>(at);
    }
}

/* Some rows of a strand, from a member's first column on. */
struct window {
    const char *x;
    int64_t step; /* between the rows */
    int rows, columns;
};

template <class Stored, int Count, int Rows>
SB_DEVICE void load_stored(const linear_job &job, const window &from, Stored (&values)[Rows][OWN]) {
    const int64_t stride = Count > 1 ? sizeof(Stored) : job.plan.column_stride;
    const char *x = from.x;
    SB_UNROLL
    for (int row = 0; row < Rows; row++, x += from.step) {
        SB_UNROLL
        for (int own = 0; own < OWN; own += Count) {
            const int column = column_of(job.plan.team, own);
            pack<Stored, Count> loaded = {};
            if (row < from.rows && column < from.columns) {
                loaded = load_pack<pack<Stored, Count>>(x + column * stride);
            }
            memcpy(&values[row][own], &loaded, sizeof loaded);
        }
    }
}

template <int Count, int Rows>
SB_DEVICE void load_halves(const linear_job &job, const window &from,
                           sb_real (&values)[Rows][OWN]) {
    uint16_t halves[Rows][OWN];
    load_stored<uint16_t, Count>(job, from, halves);
    const auto widen = [&](int type) {
        SB_UNROLL
        for (int i = 0; i < Rows * OWN; i++) {
            values[i / OWN][i % OWN] = sb_from_half(type, halves[i / OWN][i % OWN]);
        }
    };
    /* One branch, rather than a choice for each element. */
    job.grid.operands[SB_SLOT_X].type == SB_FLOAT16 ? widen(SB_FLOAT16) : widen(SB_BFLOAT16);
}

__device__ __noinline__ void load_any(const linear_job &job, window from, int count,
                                      sb_real *values) {
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        const int row = i / OWN, column = column_of(job.plan.team, i % OWN);
        const char *at = from.x + row * from.step + column * job.plan.column_stride;
        values[i] = row < from.rows && column < from.columns
                        ? sb_read_as<sb_real>(job.grid.operands[SB_SLOT_X].type, at)
                        : 0;
    }
}

/* How many of the rows from `first` on, a band's strands apart, lie in the matrix. */
SB_DEVICE int rows_from(const sb_linear &plan, int64_t first) {
    const int left = static_cast<int>(max(min(plan.rows - first, int64_t{1024}), int64_t{0}));
    return (left + plan.strands - 1) >> (__ffs(plan.strands) - 1);
}

SB_DEVICE window window_at(const linear_job &job, const problem &one, const member &place,
                           int64_t first) {
    const sb_linear &plan = job.plan;
    return {one.data(job, SB_SLOT_X) + first * plan.row_stride +
                place.first_column * plan.column_stride,
            plan.strands * plan.row_stride, rows_from(plan, first), place.columns};
}

template <int Rows>
SB_DEVICE void load_x(const linear_job &job, const window &from, sb_real (&values)[Rows][OWN]) {
    if (job.reading == OWN_PACKS) {
        load_stored<sb_real, SB_PER_BLOCK>(job, from, values);
    } else if (job.reading == OWN_ELEMENTS) {
        load_stored<sb_real, 1>(job, from, values);
    } else if (SB_BITS == 32 && job.reading == HALF_PACKS) {
        load_halves<SB_PER_BLOCK>(job, from, values);
    } else if (SB_BITS == 32 && job.reading == HALF_ELEMENTS) {
        load_halves<1>(job, from, values);
    } else {
        sb_real staged[Rows][OWN]; /* so that `values` can stay in registers */
        load_any(job, from, Rows * OWN, staged[0]);
        memcpy(values, staged, sizeof staged);
    }
}

template <class Stored, int Rows>
SB_DEVICE void load_y(const char *y, int64_t step, int rows, Stored (&values)[Rows]) {
    SB_UNROLL
    for (int row = 0; row < Rows; row++, y += step) {
        values[row] = row < rows ? *reinterpret_cast<const Stored *>(y) : 0;
    }
}

/* Nothing waits for y before x has been asked for. */
template <int Rows>
SB_DEVICE void load_rows(const linear_job &job, const problem &one, const member &place,
                         int64_t first, row_values<Rows> &rows) {
    const window from = window_at(job, one, place, first);
    const sb_type type = sb_type(job.grid.operands[SB_SLOT_Y].type);
    const char *y = one.data(job, SB_SLOT_Y) + first * job.plan.y_stride;
    const int64_t step = job.plan.strands * job.plan.y_stride;
    uint16_t halves[Rows];
    load_y(y, step, type == SB_OWN_TYPE ? from.rows : 0, rows.y);
    load_y(y, step, sb_is_half(type) ? from.rows : 0, halves);
    load_x(job, from, rows.x);
    SB_UNROLL
    for (int row = 0; row < Rows && type != SB_OWN_TYPE; row++) {
        if (sb_is_half(type)) {
            rows.y[row] = sb_from_half(type, halves[row]);
        } else if (row < from.rows) {
            rows.y[row] = static_cast<sb_real>(sb_read_rare_type(type, y + row * step));
        }
    }
}

/* `theta` is a slab's, in shared memory and padded with zeros. */
template <int Rows>
SB_DEVICE void extend_chains(const sb_real (&x)[Rows][OWN], const sb_real *theta, int team,
                             int first, sb_real (&chains)[Rows][4]) {
    const auto factors = reinterpret_cast<const pack<sb_real, 4> *>(
        theta)[first / 4 * team + (threadIdx.x & (team - 1))];
    SB_UNROLL
    for (int i = 0; i < Rows * 4; i++) {
        sb_real &chain = chains[i / 4][i % 4];
        chain = sb_fma(x[i / 4][first + i % 4], factors.each[i % 4], chain);
    }
}

/* A thread that is a team by itself has a chain for each column, so each four make a subtree. Every
 * thread of the block must call this. */
template <int Rows>
SB_DEVICE void predict(row_split split, const sb_real (&x)[Rows][OWN], const sb_real *theta,
                       sb_real (&predictions)[Rows]) {
    sb_real sums[Rows][4] = {};
    if (split.team == 1) {
        for_each_four(split.fours, [&](int first) {
            sb_real chains[Rows][4] = {};
            extend_chains(x, theta, 1, first, chains);
            SB_UNROLL
            for (int row = 0; row < Rows; row++) {
                sums[row][first / 4] = sb_add_tree<4>(chains[row]);
            }
        });
    } else {
        for_each_four(split.fours,
                      [&](int first) { extend_chains(x, theta, split.team, first, sums); });
    }
    SB_UNROLL
    for (int row = 0; row < Rows; row++) {
        predictions[row] = sb_add_tree<4>(sums[row]);
    }
    sb_team_sum(split.team, predictions);
}

/* The share of member number `rank` in the predictions for some rows, which may be of any length.
 * `rows` starts at their first column. */
SB_DEVICE void predict_share(const linear_job &job, window rows, int rank, const sb_real *theta,
                             sb_real (&shares)[ROWS]) {
    sb_real chains[ROWS][4] = {};
#pragma unroll 1
    for (int64_t slab = 0; slab < job.slabs; slab++) {
        const member place(job.plan, rank, slab);
        sb_real x[ROWS][OWN], factors[OWN];
        SB_UNROLL
        for (int own = 0; own < OWN; own++) {
            const int column = column_of(job.plan.team, own);
            factors[own] = column < place.columns ? theta[place.first_column + column] : 0;
        }
        const char *first = rows.x + place.first_column * job.plan.column_stride;
        load_x(job, {first, rows.step, rows.rows, place.columns}, x);
        SB_UNROLL
        for (int i = 0; i < ROWS * OWN; i++) {
            sb_real &chain = chains[i / OWN][i % 4];
            chain = sb_fma(x[i / OWN][i % OWN], factors[i % OWN], chain);
        }
    }
    SB_UNROLL
    for (int row = 0; row < ROWS; row++) {
        shares[row] = sb_add_tree<4>(chains[row]);
    }
}

template <int Rows>
SB_DEVICE void add_rows(row_split split, const row_values<Rows> &rows,
                        const sb_real (&predictions)[Rows], strand_sums &sums) {
    sb_real residuals[Rows];
    SB_UNROLL
    for (int row = 0; row < Rows; row++) {
        residuals[row] = predictions[row] - rows.y[row];
        sums.squares[0] = sb_add_square(residuals[row], sums.squares[0]);
        sums.squares[1] = sb_fma(rows.y[row], rows.y[row], sums.squares[1]);
    }
    for_each_four(split.fours, [&](int first) {
        SB_UNROLL
        for (int i = 0; i < Rows * 4; i++) {
            sb_real &sum = sums.columns[first + i % 4];
            sum = sb_fma(rows.x[i / 4][first + i % 4], residuals[i / 4], sum);
        }
    });
}

} // namespace
