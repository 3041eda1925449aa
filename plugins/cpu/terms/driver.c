/* The term driver. A piece of a span is staged, evaluated, weighed and summed while it is in the
 * first-level cache. */
#include "lanes/products.h"
#include "pieces.h"
#include "plugins/cpu/arrays/sums.h"
#include "sums.h"

static bool evaluate(const term_work *work, const piece *part, const scratch *buffers) {
    const int output = has_tensor(work, SB_TERM_GRADIENT) ? SB_TERM_GRADIENT : SB_TERM_LOSS;
    const sb_term_piece arrays = {sb_round_up(part->count, SB_LANES),
                                  work->call.by_target,
                                  work->job->check != SB_CHECK_NONE,
                                  work->call.backward,
                                  part->arrays[SB_TERM_PRED],
                                  part->arrays[SB_TERM_TARGET],
                                  part->arrays[SB_TERM_SETTING],
                                  part->arrays[SB_TERM_SECOND_SETTING],
                                  part->values,
                                  output == SB_TERM_GRADIENT ? part->slopes : NULL,
                                  work->plain ? work->weight : 1,
                                  work->plain ? work->scale : 1,
                                  {upcoming(part, SB_TERM_PRED, buffers),
                                   upcoming(part, SB_TERM_TARGET, buffers),
                                   upcoming(part, output, buffers)}};
    return work->entry->evaluate(&arrays);
}

static void check_settings(const term_work *work, const piece *part, int number) {
    const sb_scalar *settings = part->arrays[SB_TERM_SETTING + number];
    for (int at = 0; at < part->count; at += SB_LANES) {
        const sb_mask valid = sb_in_domain(work->call.domains[number], sb_load(settings + at));
        sb_store(part->values + at, sb_select(valid, sb_load(part->values + at), sb_nan()));
    }
}

static bool is_valid(const term_work *work, const piece *part, int number, int at) {
    const sb_real setting = sb_splat(part->arrays[SB_TERM_SETTING + number][at]);
    return sb_any(sb_in_domain(work->call.domains[number], setting));
}

static int cause_of(const term_work *work, const piece *part, int at) {
    const sb_term_facts facts = {sb_scalar_is_finite(part->arrays[SB_TERM_PRED][at]),
                                 sb_scalar_is_finite(part->arrays[SB_TERM_TARGET][at]),
                                 is_valid(work, part, 0, at),
                                 is_valid(work, part, 1, at),
                                 sb_scalar_is_finite(part->arrays[SB_TERM_WEIGHT][at]),
                                 isnan(part->values[at])};
    return sb_term_cause(work->call.slots, facts);
}

__attribute__((noinline)) static void tally_lanes(const term_work *work, uint32_t lanes, int at,
                                                  const piece *part, sb_tally *bad) {
    lanes &= (1U << sb_fewer(part->count - at, SB_LANES)) - 1;
    for (; lanes; lanes &= lanes - 1) {
        const int own = at + __builtin_ctz(lanes);
        sb_tally_add_cause(bad, 1, part->first + own, cause_of(work, part, own));
    }
}

/* Plain terms come weighed, so this only sees to their NaNs. */
SB_INLINE void weigh(const term_work *work, const piece *given, bool plain, bool with_gradient,
                     sb_tally *bad) {
    const piece part = *given; /* which no store can change */
    const sb_divisor divisor = work->divisor;
    for (int at = 0; at < part.count; at += SB_LANES) {
        const sb_real weight = plain ? sb_const(1) : sb_load(part.arrays[SB_TERM_WEIGHT] + at);
        const sb_real scale =
            plain ? sb_const(1)
                  : sb_term_scale(weight, sb_load(part.arrays[SB_TERM_UPSTREAM] + at), divisor);
        sb_real value = sb_load(part.values + at);
        sb_real slope = with_gradient ? sb_load(part.slopes + at) : value;
        const bool careful = SB_LANES > 1 && sb_any(sb_is_tiny(slope));
        const sb_mask flawed = careful ? sb_weigh_term(weight, scale, true, &value, &slope)
                                       : sb_weigh_term(weight, scale, false, &value, &slope);
        if (__builtin_expect(sb_any(flawed | sb_is_nan(slope)), false)) {
            tally_lanes(work, sb_mask_bits(flawed), at, given, bad);
            value = sb_select(flawed, sb_nan(), value);
            slope = sb_select(flawed | sb_is_nan(slope), sb_nan(), slope);
        }
        sb_store(part.arrays[SB_TERM_LOSS] + at, value);
        if (with_gradient) {
            sb_store(part.arrays[SB_TERM_GRADIENT] + at, slope);
        }
    }
}

static void make_terms(const term_work *work, piece *part, scratch *buffers, sb_tally *bad) {
    const bool with_gradient = has_tensor(work, SB_TERM_GRADIENT);
    part->values = work->plain ? part->arrays[SB_TERM_LOSS] : buffers->values;
    part->slopes = work->plain ? part->arrays[SB_TERM_GRADIENT] : buffers->slopes;
    const bool has_nan = evaluate(work, part, buffers);
    for (int number = 0; number < SB_TERM_SETTINGS; number++) {
        if (has_tensor(work, SB_TERM_SETTING + number)) {
            check_settings(work, part, number);
        }
    }
    if (!work->plain) {
        weigh(work, part, false, with_gradient, bad);
    } else if (has_nan) {
        weigh(work, part, true, with_gradient, bad);
    }
}

static void add_shares(const term_work *work, const piece *part, scratch *buffers) {
    const sb_scalar *weights = part->arrays[SB_TERM_WEIGHT];
    const int reduction = work->job->reduction;
    for (int at = 0, count = part->count; at < count; at += SB_LANES) {
        sb_store(buffers->values + at, sb_term_share(reduction, sb_load(weights + at)));
    }
    add_steps(buffers->values, part->count, buffers->accumulators[SHARES]);
}

static void run_piece(const term_work *work, piece *part, scratch *buffers, sb_tally *bad) {
    find_array(work, SB_TERM_WEIGHT, part, buffers);
    if (work->wanted[SHARES]) {
        add_shares(work, part, buffers);
    }
    if (work->weights_only) {
        return;
    }
    SB_UNROLL
    for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
        if (operand != SB_TERM_WEIGHT) {
            find_array(work, operand, part, buffers);
        }
    }
    if (work->entry->of_difference && sb_has_wide_pred(work->job)) {
        stage_differences(work, part, buffers);
    }
    make_terms(work, part, buffers, bad);
    if (work->wanted[LOSSES]) {
        add_steps(buffers->staged[SB_TERM_LOSS], part->count, buffers->accumulators[LOSSES]);
    }
    for (int output = SB_TERM_ARGS; output < SB_TERM_OPERANDS; output++) {
        if (has_tensor(work, output) && part->arrays[output] == buffers->staged[output]) {
            sb_move_stretch(&work->lines[output], true, part->first, part->count,
                            buffers->staged[output]);
        }
    }
}

static void close_span(const term_work *work, scratch *buffers, sb_pairwise *totals) {
    for (int sum = 0; sum < SUMS; sum++) {
        if (work->wanted[sum]) {
            sb_pairwise_add(&totals[sum], add_accumulators(buffers->accumulators[sum]), false);
        }
    }
}

/* The terms [first, end), which start a span. */
static void run_terms(const term_work *work, int64_t first, int64_t end, scratch *buffers,
                      sb_pairwise *totals, sb_tally *bad) {
    while (first < end) {
        const int count = sb_fewer(end - first, buffers->sheet_length);
        buffers->sheet_first = first;
        move_sheets(work, false, count, buffers);
        while (first < buffers->sheet_first + count) {
            piece part;
            part.first = first;
            part.count = sb_fewer(end - first, PIECE);
            run_piece(work, &part, buffers, bad);
            first += part.count;
            if ((first & (work->span - 1)) == 0 || first == end) {
                close_span(work, buffers, totals);
            }
        }
        move_sheets(work, true, count, buffers);
    }
}

static void run_spans(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    term_work *work = data;
    const int64_t count = work->job->loop->count;
    scratch buffers;
    sb_scalar sheets[plan_sheets(work, &buffers) + 1];
    sb_pairwise totals[SUMS];
    buffers.sheets = sheets;
    totals[LOSSES].count = totals[SHARES].count = 0;
    memset(buffers.accumulators, 0, sizeof buffers.accumulators);
    stage_constants(work, &buffers);
    run_terms(work, begin * work->span, end * work->span < count ? end * work->span : count,
              &buffers, totals, bad);
    for (int sum = 0; sum < SUMS; sum++) {
        work->totals[sum][task] = sb_pairwise_total(&totals[sum], false);
    }
}

/* One pass over the tensors, which sets the sums that are wanted. */
static void run_pass(term_work *work, double sums[SUMS]) {
    const int64_t spans = (work->job->loop->count + work->span - 1) / work->span;
    const size_t tasks = work->run_ranges(work->job, spans, work->span, run_spans, work);
    for (int sum = 0; sum < SUMS; sum++) {
        sums[sum] = work->wanted[sum] ? sb_sum_of_tasks(work->totals[sum], tasks) : sums[sum];
    }
}

static void find_factors(term_work *work) {
    /* In place, plain terms overwrite the inputs before cause_of() can read them. */
    const bool needs_inputs = work->job->in_place && work->job->check == SB_CHECK_ARGUMENTS;
    if (work->job->loop->count == 0 || needs_inputs || varies(work, SB_TERM_WEIGHT) ||
        varies(work, SB_TERM_UPSTREAM) || has_tensor(work, SB_TERM_SETTING) ||
        has_tensor(work, SB_TERM_SECOND_SETTING)) {
        work->plain = false;
        return;
    }
    work->weight = constant(work, SB_TERM_WEIGHT);
    work->scale = sb_first_lane(sb_term_scale(
        sb_splat(work->weight), sb_splat(constant(work, SB_TERM_UPSTREAM)), work->divisor));
    work->plain = work->weight != 0 && sb_scalar_is_finite(work->scale);
}

sb_code sb_run_terms(const sb_term_entry *entry, const sb_job *job, sb_range_runner *run_ranges) {
    term_work work;
    work.entry = entry;
    work.job = job;
    work.run_ranges = run_ranges;
    work.call = sb_read_term_call(job);
    work.span = sb_term_span(job->loop->count);
    for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
        sb_find_lines(job, work.call.slots[operand], &work.lines[operand]);
    }
    const bool with_gradient = has_tensor(&work, SB_TERM_GRADIENT);
    double sums[SUMS] = {0, sb_plain_denominator(job)};
    work.wanted[LOSSES] = false;
    work.wanted[SHARES] = sb_divides_by_weights(job);
    work.weights_only = work.wanted[SHARES] && with_gradient;
    if (work.weights_only) {
        run_pass(&work, sums);
        work.weights_only = work.wanted[SHARES] = false;
    }
    work.wanted[LOSSES] = job->reduction != SB_REDUCE_NONE;
    work.divisor = sb_divisor_for(job, sums[SHARES]);
    find_factors(&work);
    run_pass(&work, sums);
    if (work.wanted[LOSSES]) {
        sb_write_reduced(sb_reduced_of(job), sums[LOSSES], sums[SHARES]);
    }
    return SB_OK;
}
