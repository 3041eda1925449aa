/* What the linear drivers of all backends share: the order of their sums, which N and D alone fix,
 * and what follows a pass.
 *
 * A chain is a run of fused multiply-adds from zero. A tree adds neighbouring pairs, level by
 * level.
 *
 * x theta     Column j goes to chain j mod `chains`; a tree adds the chains.
 * x^T r       Rows come in bands of `strands` * `length`. Row i of a band goes to its strand
 *             i mod `strands`, which is a chain; a tree adds the strands of all bands. Last, adding
 *             +0 makes a zero positive. The squares of r and of y are summed likewise.
 * |theta|^2   Column j goes to chain j mod `team`; a tree adds the chains.
 *
 * So `team` GPU threads can hold a row, 16 columns each, and a warp reads adjacent rows. */
#pragma once

enum {
    SB_MEMBER_COLUMNS = 16,
    SB_MAX_TEAM = 256,
    SB_MAX_STRANDS = 32,
    SB_SQUARES = 2 /* sums that travel with the columns: those of r^2 and of y^2 */
};

enum {
    SB_SLOT_X = SB_SLOT_ARGS + X,
    SB_SLOT_Y = SB_SLOT_ARGS + Y,
    SB_SLOT_THETA = SB_SLOT_ARGS + THETA,
    SB_SLOT_HISTORY = SB_SLOT_OUTPUT + 1
};

typedef struct {
    int64_t rows, columns;
    int team, chains, strands, length;
    int64_t bands; /* at least one */
    bool narrow;   /* whether the fitted theta goes to float16, which may not hold it */
    /* In bytes. */
    int64_t row_stride, column_stride, y_stride, theta_stride, result_stride, history_stride;
} sb_linear;

static inline int64_t sb_inner_stride(const sb_job *job, int slot) {
    return job->inner[slot].rank > 0 ? job->inner[slot].strides[0] : 0;
}

/* Short strands let one GPU block hold a small problem. For any other, they grow only once there
 * are enough of them to fill a GPU. */
static inline int sb_strand_length(const sb_linear *plan) {
    const int64_t held = (int64_t)plan->team * SB_MEMBER_COLUMNS;
    const int64_t size = plan->rows * (plan->columns > held ? plan->columns : held);
    const bool small = size <= 1 << 16;
    int length = small ? 4 : 8;
    while (length < 256 && size > (int64_t)length << (small ? 12 : 21)) {
        length *= 2;
    }
    return length;
}

static inline sb_linear sb_linear_of(const sb_job *job) {
    const sb_inner *x = &job->inner[SB_SLOT_X];
    sb_linear plan = {x->extents[0], x->extents[1], 1, SB_MEMBER_COLUMNS, 1};
    while (plan.team < SB_MAX_TEAM && plan.columns > (int64_t)plan.team * SB_MEMBER_COLUMNS) {
        plan.team = plan.team == 1 ? 4 : 2 * plan.team;
        plan.chains = 4 * plan.team;
    }
    plan.length = sb_strand_length(&plan);
    while (plan.strands * plan.team < SB_MAX_STRANDS &&
           plan.rows > (int64_t)plan.strands * plan.length) {
        plan.strands *= 2;
    }
    plan.bands = 1 + (plan.rows - 1) / ((int64_t)plan.strands * plan.length);
    plan.narrow = DESCENDS && job->operands[SB_SLOT_OUTPUT].type == SB_FLOAT16;
    plan.row_stride = x->strides[0];
    plan.column_stride = x->strides[1];
    plan.y_stride = sb_inner_stride(job, SB_SLOT_Y);
    plan.theta_stride = sb_inner_stride(job, SB_SLOT_THETA);
    plan.result_stride = sb_inner_stride(job, SB_SLOT_OUTPUT);
    plan.history_stride = sb_inner_stride(job, SB_SLOT_HISTORY);
    return plan;
}

SB_INLINE sb_real sb_add_square(sb_real residual, sb_real sum) {
    return sb_fma(residual, DESCENDS ? residual : sb_const(0), sum);
}

/* Of no rows, it is 0. */
SB_INLINE sb_real sb_mean_of(const sb_linear *plan, sb_real sum) {
    return (sum + sb_const(0)) / sb_const(plan->rows > 0 ? plan->rows : 1);
}

typedef enum { SB_GOES_ON, SB_ENDS_WELL, SB_ENDS_BADLY } sb_verdict;

/* What the pass before step number `step` found. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    int64_t step;
    bool valid, steep;
    sb_real first_loss, loss, y_squares;
    bool overflows; /* whether an entry of theta does; it counts only in the last pass */
} sb_findings;

/* Whether an entry of theta would round to infinity in the result. */
SB_INLINE bool sb_overflows(const sb_linear *plan, sb_real theta) {
    return DESCENDS && plan->narrow && sb_any(sb_abs(theta) >= sb_const(65520));
}

SB_INLINE bool sb_goes_on(const setup *rule, const sb_findings *found) {
    return found->valid && sb_any(sb_is_finite(found->loss)) && found->steep &&
           found->step < rule->steps;
}

SB_INLINE sb_verdict sb_verdict_on(const sb_linear *plan, const setup *rule,
                                   const sb_findings *found) {
    if (sb_goes_on(rule, found)) {
        return SB_GOES_ON;
    }
    if (!found->valid || !sb_any(sb_is_finite(found->loss))) {
        return SB_ENDS_BADLY;
    }
    const sb_real mean_square = sb_mean_of(plan, found->y_squares);
    return !found->overflows && sb_any(ends_well(found->first_loss, found->loss, mean_square))
               ? SB_ENDS_WELL
               : SB_ENDS_BADLY;
}

/* Why a problem ends badly; see SB_CAUSE_ARGUMENT. A loss that is not finite before the first
 * step, with a finite y, comes from the prediction x theta. */
SB_INLINE int sb_cause_in(const sb_findings *found) {
    return found->valid && found->step == 0 && sb_any(sb_is_finite(found->y_squares))
               ? SB_CAUSE_PREDICTION
               : SB_CAUSE_ARGUMENT;
}

/* The entries of the history that a verdict writes. The last loss fills the steps not taken. */
typedef struct {
    int64_t begin, end;
} sb_entries;

SB_INLINE sb_entries sb_history_entries(const setup *rule, sb_verdict verdict, int64_t step) {
    const sb_entries entries = {verdict == SB_ENDS_BADLY ? 0 : step,
                                verdict == SB_GOES_ON ? step + 1 : rule->steps};
    return entries;
}

SB_INLINE void sb_write_unless_bad(const sb_operand *output, int64_t offset, sb_verdict verdict,
                                   sb_real value) {
    const sb_scalar first =
        sb_first_lane(verdict == SB_ENDS_BADLY ? sb_nan() : sb_canonical(value));
    sb_scalar_word bits;
    memcpy(&bits, &first, sizeof bits);
    sb_write_result((sb_type)output->type, output->data + offset, bits);
}
