/* A row kernel's loops over the rows of a batch, and along the columns of one row. */
#pragma once

#include "kernel/drivers/rows.h"

#include "entry.h"

enum { SETUP_FIELDS = sizeof(setup) / sizeof(sb_real), QUARTERS = 4 };
_Static_assert((int)SETUP_FIELDS <= SB_MAX_SETUP_FIELDS, "the setup is too large");

/* Each edge is one long chain of arithmetic, so this many registers go side by side. */
enum { EDGE_CHAINS = SB_LANES > 1 ? 2 + (SB_LANES < 16) : 1 };

/* One row in all lanes, or a row in each. The compiler drops the fields that a loop never reads. */
typedef struct {
    union {
        setup named;
        sb_real fields[SETUP_FIELDS];
    };
    sb_real peak[SB_MAX_INPUTS], factors[SB_MAX_FACTORS];
} row_lanes;

SB_INLINE sb_real read_rows(const sb_scalar *values, int row, bool each) {
    return each ? sb_load(values + row) : sb_splat(values[row]);
}

SB_INLINE row_lanes lanes_of(const sb_row_batch *batch, int row, bool each) {
    row_lanes lanes = {0};
    SB_UNROLL
    for (int field = 0; field < SETUP_FIELDS; field++) {
        lanes.fields[field] = read_rows(batch->setups[field], row, each);
    }
    SB_UNROLL
    for (int i = 0; i < PEAKS; i++) {
        lanes.peak[i] = batch->restored
                            ? read_rows(batch->settled_peaks[i], row, each)
                            : SB_ROW_PEAK(&lanes.named, read_rows(batch->peaks[i], row, each));
    }
    SB_UNROLL
    for (int i = 0; i < SB_MAX_FACTORS; i++) {
        lanes.factors[i] = read_rows(batch->factors[i], row, each);
    }
    return lanes;
}

static void prepare_rows(const sb_job *job, const void *const *staged, sb_row_batch *batch) {
    batch->valid = batch->fast_path = batch->one_sum = 0;
    for (int row = 0; row < batch->count; row += SB_LANES) {
        sb_args args =
            sb_args_from(job->operands, job->type, job->columns, (sb_source){staged, row});
        row_lanes lanes = {0};
        const sb_mask accepted = prepare(&args, &lanes.named);
        batch->valid |= sb_mask_bits(accepted & args.valid) << row;
        batch->fast_path |= sb_mask_bits(args.fast_path) << row;
        batch->one_sum |= sb_mask_bits(args.fast_path & SB_ROW_ONE_SUM(&lanes.named)) << row;
        SB_UNROLL
        for (int field = 0; field < SETUP_FIELDS; field++) {
            sb_store(&batch->setups[field][row], lanes.fields[field]);
        }
    }
}

/* The edges that a piece's groups read, and a register more. */
SB_INLINE int edge_count(const sb_row_piece *piece) {
    return ((piece->count - 1) | (QUARTERS * piece->quarter - 1)) + 1 + SB_LANES;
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
    for (int at = 0; at < edge_count(piece); at += SB_LANES) {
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

SB_INLINE sb_column column_in(const row_lanes *row, const sb_row_piece *piece, int at,
                              bool fast_path) {
    sb_column column = {.shared = sb_const(1), .width = sb_const(1), .fast_path = fast_path};
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        column.input[i] = sb_load(piece->inputs[i] + at);
        column.peak[i] = row->peak[i];
    }
    return column;
}

SB_INLINE void visit_columns(const row_lanes *row, const sb_row_piece *piece, int at,
                             bool fast_path, sb_real *terms, sb_real *kept) {
    sb_column column = column_in(row, piece, at, fast_path);
    column.left = sb_count_from((sb_scalar)(piece->first_column + at));
    if (!fast_path && piece->shared) {
        column.shared = sb_load(piece->shared + at);
    }
    if (SB_ROW_BINS && !fast_path && piece->edges) {
        column.left = sb_load(piece->edges + at);
        column.width = sb_load(piece->edges + at + 1) - column.left;
    }
    if (SB_ROW_TAILS) {
        column.at_left = sb_load(piece->at_edges + at);
        column.at_right = sb_load(piece->at_edges + at + 1);
    }
    add_up(&row->named, &column, terms, kept);
}

SB_INLINE int kept_count(bool fast_path) {
    /* NOLINTNEXTLINE(bugprone-branch-clone): alike in some ops */
    return fast_path ? SB_FAST_PATH_KEPT : KEPT;
}

SB_INLINE void store_kept(const sb_row_piece *piece, int at, bool fast_path, const sb_real *kept) {
    SB_UNROLL
    for (int i = 0; i < kept_count(fast_path); i++) {
        sb_store(piece->kept[i] + at, kept[i]);
    }
}

/* The terms at `first`, and at the same place in each later quarter. In a fast-path row they go
 * side by side, since each is one long chain of arithmetic. */
SB_INLINE void visit_quarters(const row_lanes *row, const sb_row_piece *piece, int first,
                              bool fast_path, sb_real terms[QUARTERS][SUMS]) {
    sb_real kept[QUARTERS][KEPT];
    if (!fast_path) {
        memset(terms, 0, QUARTERS * sizeof *terms);
        for (int at = first; at < piece->count && at < first + QUARTERS * piece->quarter;
             at += piece->quarter) {
            visit_columns(row, piece, at, false, *terms++, kept[0]);
            store_kept(piece, at, false, kept[0]);
        }
        return;
    }
    SB_UNROLL
    for (int i = 0; i < QUARTERS; i++) {
        visit_columns(row, piece, first + i * piece->quarter, true, terms[i], kept[i]);
    }
    SB_UNROLL
    for (int i = 0; i < QUARTERS; i++) {
        store_kept(piece, first + i * piece->quarter, true, kept[i]);
    }
}

SB_INLINE void make_partials(const row_lanes *row, const sb_row_piece *piece, int first,
                             int partial, int label, bool fast_path) {
    const int sums =
        fast_path ? SB_FAST_PATH_SUMS : SUMS; /* NOLINT(bugprone-branch-clone): as above */
    sb_real terms[QUARTERS][SUMS];
    visit_quarters(row, piece, first, fast_path, terms);
    if (SB_LANES > 1 && first + (QUARTERS - 1) * piece->quarter + SB_LANES > piece->count) {
        SB_UNROLL
        for (int i = 0; i < QUARTERS * SUMS; i++) {
            const int left = piece->count - first - i / SUMS * piece->quarter;
            sb_real *term = &terms[i / SUMS][i % SUMS];
            *term = sb_select(sb_count_from(0) < (sb_scalar)left, *term, sb_const(0));
        }
    }
    if (SB_ROW_LABELS >= 0 && label >= first && label < first + QUARTERS * piece->quarter) {
        SB_UNROLL
        for (int i = 0; i < QUARTERS; i++) {
            const int lane = label - first - i * piece->quarter;
            terms[i][0] = sb_select(sb_count_from(0) == (sb_scalar)lane, sb_const(0), terms[i][0]);
        }
    }
    SB_UNROLL
    for (int i = 0; i < sums; i++) {
        sb_store(piece->partials[i] + partial,
                 (terms[0][i] + terms[2][i]) + (terms[1][i] + terms[3][i]));
    }
}

SB_INLINE void prefetch(const sb_row_piece *piece, int column) {
    SB_UNROLL
    for (int i = 0; i <= INPUTS; i++) {
        const char *start = piece->upcoming[i] + (ptrdiff_t)column * piece->upcoming_size;
        SB_UNROLL
        for (size_t at = 0; at < QUARTERS * sizeof(sb_real); at += SB_CACHE_LINE) {
            __builtin_prefetch(start + at, 0, 2);
        }
    }
}

SB_INLINE void visit_groups(const row_lanes *row, const sb_row_piece *piece, int label,
                            bool fast_path) {
    const int partials = (((piece->count - 1) | (QUARTERS * piece->quarter - 1)) + 1) / QUARTERS;
    for (int partial = 0; partial < partials; partial += SB_LANES) {
        const int group = partial & -piece->quarter;
        prefetch(piece, QUARTERS * partial);
        make_partials(row, piece, (QUARTERS - 1) * group + partial, partial, label, fast_path);
    }
}

SB_INLINE void visit_edges(const setup *row, const sb_row_piece *piece) {
    if (SB_ROW_TAILS && piece->edges) {
        visit_listed_edges(row, piece);
    } else if (SB_ROW_TAILS) {
        visit_counted_edges(row, piece);
    }
}

/* The piece is copied, since the compiler could not know that no store changes it. */
static void add_up_piece(const sb_row_batch *batch, const sb_row_piece *given) {
    const sb_row_piece piece = *given;
    const row_lanes row = lanes_of(batch, piece.row, false);
    const int label = sb_label_in(batch, &piece);
    visit_edges(&row.named, &piece);
    if (SB_LANES > 1 && piece.fast_path) {
        visit_groups(&row, &piece, label, true);
    } else {
        visit_groups(&row, &piece, label, false);
    }
}

static void finish_rows(sb_row_batch *batch, int begin, int end) {
    for (int row = begin - begin % SB_LANES; row < end; row += SB_LANES) {
        const row_lanes rows = lanes_of(batch, row, true);
        sb_row_totals totals = {.label_input = sb_load(batch->label_inputs + row),
                                .label_shared = sb_load(batch->label_shared + row)};
        sb_real factors[SB_MAX_FACTORS] = {0};
        memcpy(totals.peak, rows.peak, sizeof totals.peak);
        SB_UNROLL
        for (int i = 0; i < SUMS; i++) {
            totals.sums[i] = sb_load(&batch->sums[i][row]) + 0;
        }
        SB_UNROLL
        for (int i = 0; i < PEAKS; i++) {
            sb_store(&batch->settled_peaks[i][row], rows.peak[i]);
        }
        sb_store(batch->values + row, finish(&rows.named, &totals, factors));
        SB_UNROLL
        for (int i = 0; i < SB_MAX_FACTORS; i++) {
            sb_store(&batch->factors[i][row], factors[i]);
        }
    }
}

SB_INLINE sb_real emit_at(const row_lanes *row, const sb_row_piece *piece, int at, bool fast_path) {
    sb_real kept[KEPT] = {0};
    SB_UNROLL
    for (int i = 0; i < kept_count(fast_path); i++) {
        kept[i] = sb_load(piece->kept[i] + at);
    }
    return emit(&row->named, kept, row->factors, fast_path);
}

SB_INLINE void emit_columns(const row_lanes *row, const sb_row_piece *piece, bool fast_path,
                            sb_scalar *results) {
#pragma GCC unroll 4 /* the body is hardly longer than the loop's own steps */
    for (int at = 0; at < piece->count; at += SB_LANES) {
        sb_store(results + at, sb_canonical(emit_at(row, piece, at, fast_path) * piece->scale));
    }
}

static void emit_piece(const sb_row_batch *batch, const sb_row_piece *given, sb_scalar *results) {
    const sb_row_piece piece = *given;
    const row_lanes row = lanes_of(batch, piece.row, false);
    if (SB_LANES > 1 && piece.fast_path) {
        emit_columns(&row, &piece, true, results);
    } else {
        emit_columns(&row, &piece, false, results);
    }
}

/* `chains` registers go side by side. Returns the first column that it has left. */
SB_INLINE int emit_from_inputs(const row_lanes *row, const sb_row_piece *piece, int first,
                               int chains, bool fast_path, sb_scalar *results) {
    for (; first + (chains - 1) * SB_LANES < piece->count; first += chains * SB_LANES) {
        sb_real terms[SUMS], kept[QUARTERS][KEPT];
        SB_UNROLL
        for (int i = 0; i < chains; i++) {
            visit_columns(row, piece, first + i * SB_LANES, fast_path, terms, kept[i]);
        }
        if (chains > 1) {
            prefetch(piece, first);
        }
        SB_UNROLL
        for (int i = 0; i < chains; i++) {
            const sb_real result = emit(&row->named, kept[i], row->factors, fast_path);
            sb_store(results + (first + i * SB_LANES), sb_canonical(result * piece->scale));
        }
    }
    return first;
}

static void emit_anew(const sb_row_batch *batch, const sb_row_piece *given, sb_scalar *results) {
    const sb_row_piece piece = *given;
    const row_lanes row = lanes_of(batch, piece.row, false);
    visit_edges(&row.named, &piece);
    if (SB_LANES > 1 && piece.fast_path) {
        const int done = emit_from_inputs(&row, &piece, 0, QUARTERS, true, results);
        emit_from_inputs(&row, &piece, done, 1, true, results);
    } else {
        emit_from_inputs(&row, &piece, 0, 1, false, results);
    }
}
