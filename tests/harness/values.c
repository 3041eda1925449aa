/* Values that are bad, hidden by a zero weight, or merely unusual. */
#include <math.h>

#include "harness.h"

/* Positions in a space of SPACE's size, rising. */
#define SPACE SHAPE(3, 23)
static const int64_t planted[] = {17, 18, 40, 68};

/* Ragged, whole registers, and longer than a driver holds at once. */
static const int64_t row_lengths[] = {5, 64, 1030};

static test_case unreduced_case(const sb_op *op, sb_type type, uint32_t set, int64_t columns) {
    recipe from = tensor_recipe(op, type, SPACE, columns);
    from.set = set;
    test_case made = new_case(from);
    set_option(&made, SB_ROLE_REDUCTION, SB_REDUCE_NONE);
    set_option(&made, SB_ROLE_GRADIENT, 1);
    return made;
}

/* A copy with `bits` at each planted element, or all along each planted row. */
static tensor *with_planted(const tensor *clean, uint64_t bits) {
    tensor *copy = copy_tensor(LAYOUT_DENSE, HOST, clean);
    const int64_t length = copy->count / count_of(SPACE);
    for (size_t i = 0; i < COUNT(planted); i++) {
        for (int64_t column = 0; column < length; column++) {
            store_element(copy->type, copy->dl.data, planted[i] * length + column, bits);
        }
    }
    return copy;
}

static void plant(test_case *into, int param, double value) {
    const tensor *clean = tensor_argument(into, param);
    into->asked.args[param].value = VALUE(with_planted(clean, encode_element(clean->type, value)));
}

/* Expects the bad bits or zeros where values were planted, and no other change. */
static void expect_planted(test_case *changed, bool bad) {
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        const tensor *clean = changed->expected.outputs[i];
        if (clean) {
            changed->expected.outputs[i] = with_planted(clean, bad ? bad_bits(clean->type) : 0);
        }
    }
    changed->expected.bad_count = bad ? (int64_t)COUNT(planted) : 0;
    changed->expected.first_bad = bad ? planted[0] : 0;
}

static void check_reductions(test_case reduced, const char *what) {
    const bool reduces = find_role(reduced.from.op, SB_ROLE_REDUCTION) >= 0;
    for (int reduction = SB_REDUCE_SUM; reduces && reduction <= SB_REDUCE_MEAN_NONZERO;
         reduction++) {
        set_option(&reduced, SB_ROLE_REDUCTION, reduction);
        run_reference(&reduced);
        ck_assert_int_eq(isnan(download_doubles(reduced.expected.outputs[0])[0]) != 0,
                         reduced.expected.bad_count > 0);
        expect_in(LAYOUT_DENSE, &reduced, what);
    }
}

static void check_bad_value(test_case flawed, int param, double value) {
    if (!sampled()) {
        return;
    }
    const size_t mark = scratch_mark();
    plant(&flawed, param, value);
    expect_planted(&flawed, true);
    request placed = on_target(&flawed);
    expect_from(&flawed, &placed, "%g in %s", value, placed.args[param].name);
    placed.without_status = true;
    expect_from(&flawed, &placed, "%g in %s, and no status", value, placed.args[param].name);
    expect_in(random_below(2) ? LAYOUT_TRANSPOSED : LAYOUT_REVERSED, &flawed, "bad values");
    check_reductions(flawed, "bad values, reduced");
    release_scratch(mark);
}

/* An end of a domain, if it is open; else a value well beyond it, if there is one. */
static void check_beyond(const test_case *clean, int param, double end, bool open,
                         double outwards) {
    if (open || isfinite(end)) {
        check_bad_value(*clean, param, open ? end : end + outwards * fmax(1, fabs(end)));
    }
}

/* Where there is no space to plant values in, the op's own test does it. */
static bool can_plant(const sb_op *op) {
    return has_space(op) || (op->flags & SB_OP_KEYED);
}

/* A shaped op that needs nothing of its values is plain arithmetic, which lets a NaN pass. A
 * phase that takes a cut needs only that, and leaves its logits for the last phase to judge. */
static bool flags_nan_inputs(const sb_op *op) {
    const bool defers = sb_param_index(op, "cut") >= 0 && sb_param_index(op, "logits") >= 0;
    return judges_inputs(op) && (op->form != SB_FORM_SHAPED || op->needs) && !defers;
}

OP_CHECK(bad_values, can_plant) {
    for (uint32_t set = 1; set <= 2; set++) {
        test_case clean = unreduced_case(op, type, set, row_lengths[set - 1]);
        run_reference(&clean);
        for (int i = 0; op->params[i]; i++) {
            const sb_domain *domain = &op->params[i]->domain;
            /* A backward op learns from its loss's row_stats which rows are bad. */
            const int stats = sb_param_index(op, "row_stats");
            const bool is_row = stats >= 0 ? i == stats
                                           : flags_nan_inputs(op) &&
                                                 op->params[i]->role == SB_ROLE_INPUT &&
                                                 !is_copied(op->params[i]);
            if (!tensor_argument(&clean, i) || is_shared(op->params[i]) ||
                !(domain->needs || is_row) || ((op->flags & SB_OP_BACKWARD) && spares_nan(op, i))) {
                continue;
            }
            if (op->params[i]->precision != SB_PRECISION_INT64) {
                check_bad_value(clean, i, (double)NAN);
            }
            if (domain->needs) {
                check_beyond(&clean, i, domain->low, domain->low_open, -1);
                check_beyond(&clean, i, domain->high, domain->high_open, 1);
            }
        }
    }
}

static bool has_weights(const sb_op *op) {
    return find_role(op, SB_ROLE_WEIGHTS) >= 0;
}

OP_CHECK(zero_weights_hide_their_rows, has_weights) {
    const int weights = find_role(op, SB_ROLE_WEIGHTS);
    for (size_t size = 0; size < COUNT(row_lengths) - 1; size++) {
        test_case hidden = unreduced_case(op, type, 2, row_lengths[size]);
        run_reference(&hidden);
        for (int i = 0; op->params[i]; i++) {
            const tensor *given = tensor_argument(&hidden, i);
            if (given && !is_shared(op->params[i]) && sb_type_in(given->type, SB_FLOAT_TYPES)) {
                plant(&hidden, i, i == weights ? 0 : (double)NAN);
            }
        }
        expect_planted(&hidden, false);
        expect_in(LAYOUT_DENSE, &hidden, "zero weights over NaN");
        check_reductions(hidden, "zero weights over NaN, reduced");
        hidden.asked.args[weights].value = VALUE(0.0);
        check_reductions(hidden, "no weight at all");
    }
}

static uint64_t special_bits(sb_type type) {
    const uint64_t sign = bad_bits(type) + 1, infinity = encode_element(type, (double)INFINITY);
    const uint64_t smallest_normal = infinity & -infinity;
    const uint64_t magnitudes[] = {0,
                                   1,
                                   smallest_normal - 1,
                                   smallest_normal,
                                   infinity - 1,
                                   infinity,
                                   infinity + 1,
                                   infinity + smallest_normal / 2 + 5,
                                   sign - 1};
    return magnitudes[random_below(COUNT(magnitudes))] | (random_below(2) ? sign : 0);
}

/* Zeros, subnormals, the largest values, infinities, and NaNs with payloads; each of
 * either sign. */
static void check_specials(test_case unusual, int param) {
    const size_t mark = scratch_mark();
    tensor *values = copy_tensor(LAYOUT_DENSE, HOST, tensor_argument(&unusual, param));
    const bool shared = is_shared(unusual.from.op->params[param]);
    for (int64_t left = shared ? 1 : count_of(unusual.from.space); left > 0; left--) {
        store_element(values->type, values->dl.data, random_below(values->count),
                      special_bits(values->type));
    }
    unusual.asked.args[param].value = VALUE(values);
    run_reference(&unusual);
    const request placed = on_target(&unusual);
    expect_from(&unusual, &placed, "special values in %s", placed.args[param].name);
    release_scratch(mark);
}

OP_CHECK(special_values, NULL) {
    for (uint32_t round = 0; round < 2 * COUNT(row_lengths) - 1; round++) {
        const test_case clean = unreduced_case(op, type, 1 + round % 2, row_lengths[round / 2]);
        const bool inputs_only = has_rows(op) && round / 2 == COUNT(row_lengths) - 1;
        for (int i = 0; op->params[i] && (i == 0 || !inputs_only); i++) {
            const tensor *given = tensor_argument(&clean, i);
            if (given && sb_type_in(given->type, SB_FLOAT_TYPES) && sampled()) {
                check_specials(clean, i);
            }
        }
    }
}
