#include "expect.h"

int word_bits(sb_type type) {
    return sb_type_size(type) == 8 ? 64 : 32;
}

double epsilon_of(sb_type type) {
    return ulp_at(compute_type(type), 1);
}

double *new_doubles(int64_t count) {
    return memset(scratch((size_t)count * sizeof(double)), 0, (size_t)count * sizeof(double));
}

request with_argument(request asked, argument given) {
    argument *place = asked.args;
    while (place->name && strcmp(place->name, given.name) != 0) {
        place++;
    }
    *place = given;
    return asked;
}

/* Check logs every assertion that passes, which is too slow for single elements. */
void expect_near(sb_type type, double found, double exact, double slack, const char *what,
                 int64_t index) {
    if (found != exact &&
        !(found >= round_to(type, exact - slack) && found <= round_to(type, exact + slack))) {
        ck_abort_msg("%s, %s[%lld]: got %.17g, expected %.17g within %.3g",
                     sb_describe_type(type)->name, what, (long long)index, found, exact, slack);
    }
}

void expect_same(double found, double exact, int64_t index) {
    if (isnan(exact) ? !isnan(found) : found != exact || !signbit(found) != !signbit(exact)) {
        ck_abort_msg("element %lld is %a, expected %a", (long long)index, found, exact);
    }
}

void expect_within(const double *values, int count, double low, double high) {
    for (int i = 0; i < count; i++) {
        if (!(values[i] >= low && values[i] <= high)) {
            ck_abort_msg("element %d is %.17g, outside [%.17g, %.17g]", i, values[i], low, high);
        }
    }
}

void expect_likely(double p, const char *what) {
    ck_assert_msg(p > SIGNIFICANCE, "%s: the p-value is %g", what, p);
}

void expect_independent_neighbours(const double *draws, int count) {
    for (int lag = 1; lag <= 16; lag *= 2) {
        expect_likely(independence_p(draws, draws + lag, count - lag), "neighbours");
    }
}

void expect_refused(request asked, const char *words) {
    ck_assert_msg(run_request(&test_target, &asked).code == SB_BAD_VALUE, "%s took a bad %s",
                  asked.op, words);
    ck_assert_msg(strstr(sb_last_error(), asked.op) && strstr(sb_last_error(), words),
                  "\"%s\" lacks \"%s\"", sb_last_error(), words);
}

void expect_bad_value(request asked, const char *parameter, double good, double bad) {
    enum { COUNT = BAD_VALUE_ELEMENTS, FIRST_BAD = 5, LAST_BAD = COUNT - 1 };
    double values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = good;
    }
    if (prepare_call(&test_target, &asked)->op->form != SB_FORM_TERMS) {
        asked.shape = SHAPE(COUNT);
    }
    expect_refused(with_argument(asked, (argument)ARG(parameter, bad)), "needs");
    tensor *given = tensor_of_doubles(SB_FLOAT64, SHAPE(COUNT), values);
    asked = with_argument(asked, (argument)ARG(parameter, given));
    const double *clean = download_doubles(run_clean(&asked));

    values[FIRST_BAD] = values[LAST_BAD] = bad;
    upload_doubles(given, values);
    const outcome flagged = run_accepted(&asked);
    const double *found = download_doubles(flagged.outputs[0]);
    ck_assert_msg(flagged.bad_count == 2 && flagged.first_bad == FIRST_BAD, "%s = %g: %lld flagged",
                  parameter, bad, (long long)flagged.bad_count);
    for (int i = 0; i < COUNT; i++) {
        const bool is_bad = flagged.outputs[0]->type == SB_INT64 ? found[i] == -1 : isnan(found[i]);
        ck_assert(i == FIRST_BAD || i == LAST_BAD ? is_bad : found[i] == clean[i]);
    }
}
