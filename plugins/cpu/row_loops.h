/* Wraps a row kernel in the loops of an sb_row_entry. */
#include "entries.h"

enum { SETUP_FIELDS = sizeof(setup) / sizeof(sb_real) };
_Static_assert((int)SETUP_FIELDS <= SB_MAX_SETUP_FIELDS, "the setup is too large");

typedef union {
    setup named;
    sb_real fields[SETUP_FIELDS];
} setup_fields;

static uint32_t prepare_rows(const sb_job *job, const void *const *staged, int rows,
                             sb_row_values *setups) {
    uint32_t valid = 0;
    for (int row = 0; row < rows; row += SB_LANES) {
        sb_args args =
            sb_args_from(job->operands, job->type, job->columns, (sb_source){staged, row});
        setup_fields prepared = {0};
        const sb_mask accepted = prepare(&args, &prepared.named);
        valid |= sb_mask_bits(accepted & args.valid) << row;
        SB_UNROLL
        for (int field = 0; field < SETUP_FIELDS; field++) {
            sb_store(&setups[field][row], prepared.fields[field]);
        }
    }
    return valid;
}

SB_INLINE sb_real edges_at(const sb_row_piece *piece, bool listed, int at, sb_real *counter) {
    const sb_real edges = listed ? sb_load(piece->edges + at) : *counter;
    *counter += (int)SB_LANES;
    return edges;
}

SB_INLINE void visit_edges(const setup *row, const sb_row_piece *piece, bool listed) {
    const sb_range busy = busy_edges(row);
    sb_real counter = sb_count_from((sb_scalar)piece->first_column);
    for (int at = 0; at < piece->count + SB_LANES; at += SB_LANES) {
        const sb_real edges = edges_at(piece, listed, at, &counter);
        const sb_mask below = edges < busy.low;
        sb_store(piece->at_edges + at, sb_any(sb_not(below | (edges > busy.high)))
                                           ? at_edge(row, edges)
                                           : sb_select(below, sb_const(-0.0), sb_const(0)));
    }
}

SB_INLINE void visit_columns(const setup *row, const sb_row_piece *piece, bool listed) {
    sb_real counter = sb_count_from((sb_scalar)piece->first_column);
    if (EDGES) {
        visit_edges(row, piece, listed);
    }
    for (int at = 0; at < piece->count; at += SB_LANES) {
        sb_column column = {.peak = sb_splat(piece->peak)};
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            column.input[i] = sb_load(piece->inputs[i] + at);
            __builtin_prefetch(piece->upcoming_inputs[i] + at);
        }
        __builtin_prefetch(piece->upcoming_output + at);
        if (EDGES) {
            column.left = edges_at(piece, listed, at, &counter);
            column.width = listed ? sb_load(piece->edges + at + 1) - column.left : sb_const(1);
            column.at_left = sb_load(piece->at_edges + at);
            column.at_right = sb_load(piece->at_edges + at + 1);
        }
        sb_real terms[SUMS];
        add_up(row, &column, terms);
        SB_UNROLL
        for (int i = 0; i < SUMS; i++) {
            sb_store(piece->terms[i] + at, terms[i]);
        }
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
        visit_columns(&row.named, &piece, true);
    } else {
        visit_columns(&row.named, &piece, false);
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
