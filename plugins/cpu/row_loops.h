/* Wraps a row kernel in the loops of an sb_row_entry. */
#include "entries.h"

enum { SETUP_FIELDS = sizeof(setup) / sizeof(sb_real) };
_Static_assert((int)SETUP_FIELDS <= SB_MAX_SETUP_FIELDS, "the setup is too large");

typedef union {
    setup named;
    sb_real fields[SETUP_FIELDS];
} setup_fields;

/* Each term and edge is one long chain of arithmetic, so this many registers go side by side. */
enum { COLUMN_CHAINS = SB_LANES > 1 ? 4 : 1, EDGE_CHAINS = SB_LANES > 1 ? 2 + (SB_LANES < 16) : 1 };

static sb_row_flags prepare_rows(const sb_job *job, const void *const *staged, int rows,
                                 sb_row_values *setups) {
    sb_row_flags flags = {0, 0};
    for (int row = 0; row < rows; row += SB_LANES) {
        sb_args args =
            sb_args_from(job->operands, job->type, job->columns, (sb_source){staged, row});
        setup_fields prepared = {0};
        const sb_mask accepted = prepare(&args, &prepared.named);
        flags.valid |= sb_mask_bits(accepted & args.valid) << row;
        flags.tame |= sb_mask_bits(args.tame) << row;
        SB_UNROLL
        for (int field = 0; field < SETUP_FIELDS; field++) {
            sb_store(&setups[field][row], prepared.fields[field]);
        }
    }
    return flags;
}

SB_INLINE void visit_listed_edges(const setup *row, const sb_row_piece *piece) {
    const sb_range busy = busy_edges(row);
    for (int at = 0; at < piece->count + SB_LANES; at += SB_LANES) {
        const sb_real edges = sb_load(piece->edges + at);
        const sb_mask below = edges < busy.low;
        sb_store(piece->at_edges + at, sb_any(sb_not(below | (edges > busy.high)))
                                           ? at_edge(row, edges)
                                           : sb_select(below, sb_const(-0.0), sb_const(0)));
    }
}

/* Where a bound on the edges 0, 1, 2, ... falls within a piece. */
SB_INLINE int position_of(sb_real bound, const sb_row_piece *piece) {
    const sb_scalar first = (sb_scalar)piece->first_column;
    const sb_real inside =
        sb_min(sb_max(bound, sb_splat(first)), sb_splat(first + (sb_scalar)piece->count));
    return (int)(sb_first_lane(inside) - first);
}

SB_INLINE void visit_counted_edges(const setup *row, const sb_row_piece *piece) {
    const sb_range busy = busy_edges(row);
    sb_real edges = sb_count_from((sb_scalar)piece->first_column);
    for (int at = 0; at < piece->count + SB_LANES; at += SB_LANES) {
        sb_store(piece->at_edges + at, sb_select(edges < busy.low, sb_const(-0.0), sb_const(0)));
        edges += (int)SB_LANES;
    }
    for (int at = position_of(busy.low, piece), last = position_of(busy.high, piece); at <= last;) {
        edges = sb_count_from((sb_scalar)(piece->first_column + at));
        SB_UNROLL
        for (int chain = 0; chain < EDGE_CHAINS; chain++, at += SB_LANES) {
            sb_store(piece->at_edges + at, at_edge(row, edges));
            edges += (int)SB_LANES;
        }
    }
}

/* All loads come before all stores, which the compiler could not know to be apart. */
SB_INLINE void visit_columns(const setup *row, const sb_row_piece *piece, int first, int chains,
                             bool tame) {
    sb_real terms[COLUMN_CHAINS][SUMS];
    SB_UNROLL
    for (int chain = 0; chain < chains; chain++) {
        const int at = first + chain * SB_LANES;
        sb_column column = {.peak = sb_splat(piece->peak), .tame = tame};
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            column.input[i] = sb_load(piece->inputs[i] + at);
        }
        if (chain * sizeof(sb_real) % SB_CACHE_LINE == 0) {
            SB_UNROLL
            for (int i = 0; i < INPUTS; i++) {
                __builtin_prefetch(piece->upcoming_inputs[i] + at);
            }
            __builtin_prefetch(piece->upcoming_output + at);
        }
        if (EDGES) {
            const bool listed = !tame && piece->edges;
            column.left = listed ? sb_load(piece->edges + at)
                                 : sb_count_from((sb_scalar)(piece->first_column + at));
            column.width = listed ? sb_load(piece->edges + at + 1) - column.left : sb_const(1);
            column.at_left = sb_load(piece->at_edges + at);
            column.at_right = sb_load(piece->at_edges + at + 1);
        }
        add_up(row, &column, terms[chain]);
    }
    SB_UNROLL
    for (int i = 0; i < chains * SUMS; i++) {
        sb_store(piece->terms[i % SUMS] + (first + i / SUMS * SB_LANES), terms[i / SUMS][i % SUMS]);
    }
}

static void add_up_piece(sb_row_values *setups, const sb_row_piece *shared) {
    const sb_row_piece piece = *shared;
    setup_fields row;
    SB_UNROLL
    for (int field = 0; field < SETUP_FIELDS; field++) {
        row.fields[field] = sb_splat(setups[field][piece.row]);
    }
    if (EDGES && piece.edges) {
        visit_listed_edges(&row.named, &piece);
    } else if (EDGES) {
        visit_counted_edges(&row.named, &piece);
    }
    int at = 0;
    for (; piece.tame && at + (COLUMN_CHAINS - 1) * SB_LANES < piece.count;
         at += COLUMN_CHAINS * SB_LANES) {
        visit_columns(&row.named, &piece, at, COLUMN_CHAINS, true);
    }
    for (; at < piece.count; at += SB_LANES) {
        visit_columns(&row.named, &piece, at, 1, false);
    }
}

static void finish_rows(sb_row_values *setups, sb_row_values *sums, int begin, int end,
                        sb_scalar *values, sb_row_values *factors) {
    for (int row = begin - begin % SB_LANES; row < end; row += SB_LANES) {
        setup_fields prepared;
        sb_real own_sums[SUMS], own_factors[SB_MAX_FACTORS] = {0};
        SB_UNROLL
        for (int field = 0; field < SETUP_FIELDS; field++) {
            prepared.fields[field] = sb_load(&setups[field][row]);
        }
        SB_UNROLL
        for (int i = 0; i < SUMS; i++) {
            own_sums[i] = sb_load(&sums[i][row]) + 0;
        }
        sb_store(values + row, finish(&prepared.named, own_sums, own_factors));
        SB_UNROLL
        for (int i = 0; i < SB_MAX_FACTORS; i++) {
            sb_store(&factors[i][row], own_factors[i]);
        }
    }
}

static void emit_piece(sb_row_values *factors, const sb_row_piece *shared, sb_scalar scale,
                       sb_scalar *results) {
    const sb_row_piece piece = *shared;
    sb_real own_factors[SB_MAX_FACTORS];
    SB_UNROLL
    for (int i = 0; i < SB_MAX_FACTORS; i++) {
        own_factors[i] = sb_splat(factors[i][piece.row]);
    }
    for (int at = 0; at < piece.count; at += SB_LANES) {
        sb_real terms[SUMS];
        SB_UNROLL
        for (int i = 0; i < SUMS; i++) {
            terms[i] = sb_load(piece.terms[i] + at);
        }
        sb_store(results + at, emit(terms, own_factors) * scale);
    }
}

static const sb_row_entry entry = {sizeof entry, INPUTS,       SUMS,        PEAK,
                                   prepare_rows, add_up_piece, finish_rows, emit_piece};
