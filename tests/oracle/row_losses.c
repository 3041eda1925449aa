#include "row_losses.h"

long double log_sum_exp(const long double *x, int count, long double temperature) {
    long double peak = x[0], sum = 0;
    for (int i = 1; i < count; i++) {
        peak = fmaxl(peak, x[i]);
    }
    for (int i = 0; i < count; i++) {
        sum += expl((x[i] - peak) / temperature);
    }
    return peak / temperature + logl(sum);
}

static long double *widened(const double *values, int count) {
    long double *wide = scratch((size_t)count * sizeof *wide);
    for (int i = 0; i < count; i++) {
        wide[i] = (long double)values[i];
    }
    return wide;
}

static double slope_of(const row_loss *loss, const exact_row *row, long double *variable) {
    const long double step = 0x1p-18L, value = *variable;
    *variable = value + step;
    const long double above = loss->definition(row);
    *variable = value - step;
    const long double below = loss->definition(row);
    *variable = value;
    return (double)((above - below) / (2 * step));
}

/* Tries the outer columns and a few between. Differences are good to about 1e-10. */
static void expect_row(const row_loss *loss, sb_type type, const exact_row *row,
                       long double *variables, double found, const double *gradient) {
    const double exact = (double)loss->definition(row), size = 1 + fabs(exact);
    const double slack = type == SB_FLOAT64 ? 1e-14 : 2e-6;
    expect_near(compute_type(type), found, exact, slack * size, "loss", row->index);
    for (int i = 0; i <= 4; i++) {
        const int column = (row->columns - 1) * i / 4;
        const double slope = slope_of(loss, row, variables + column);
        expect_near(type, gradient[column], slope,
                    1e-10 * size + slack * ((variables == row->pred ? 1 : size) + fabs(slope)),
                    "gradient", column);
    }
}

void expect_definition_at(const row_loss *loss, sb_type type, int columns) {
    const int count = LOSS_ROWS * columns, inputs = 1 + (loss->target_low < loss->target_high);
    const double span = loss->target_high - loss->target_low;
    double *pred = seeded_logits(type, count, loss->pred_spread), *targets = new_doubles(count);
    for (int i = 0; i < count; i++) {
        targets[i] = round_to(type, loss->target_low + span * seeded_fraction(22, (uint64_t)i));
    }
    const shape of = SHAPE(LOSS_ROWS, columns);
    request asked = with_argument(loss->asked, (argument)ARG("reduction", "none"));
    asked = with_argument(asked, (argument)ARG("grad", 1));
    asked = with_argument(asked, (argument)ARG("pred", tensor_of_doubles(type, of, pred)));
    for (int wrt = 0; wrt < inputs; wrt++) {
        if (inputs > 1) {
            asked =
                with_argument(asked, (argument)ARG("target", tensor_of_doubles(type, of, targets)));
            asked = with_argument(asked, (argument)ARG("wrt", wrt));
        }
        const outcome result = run_with_backward(&asked);
        ck_assert_int_eq(result.bad_count, 0);
        const double *found = download_doubles(result.outputs[0]);
        const double *gradient = download_doubles(result.outputs[1]);
        for (int index = 0, at = 0; index < LOSS_ROWS; index++, at += columns) {
            const exact_row row = {index, columns, widened(pred + at, columns),
                                   widened(targets + at, columns)};
            expect_row(loss, type, &row, wrt ? row.target : row.pred, found[index], gradient + at);
        }
    }
}

void expect_definition(const row_loss *loss, sb_type type) {
    const int lengths[] = {1, 2, 21, 51, 300, 4100};
    for (int i = 0; i < SB_COUNT(lengths) - (type < SB_FLOAT32); i++) {
        expect_definition_at(loss, type, lengths[i]);
    }
}

void expect_bad_input(const char *op, sb_type type, int input, double bad) {
    double values[2][LOSS_ROWS * 2] = {{1, 2, 3, 4, 5, 6}, {1, 2, 3, 4, 5, 6}};
    values[input][3] = bad;
    const outcome result = run_with_backward(
        &(request){op,
                   {ARG("pred", tensor_of_doubles(type, SHAPE(LOSS_ROWS, 2), values[0])),
                    ARG("target", tensor_of_doubles(type, SHAPE(LOSS_ROWS, 2), values[1])),
                    ARG("reduction", "none"), ARG("grad", 1)}});
    ck_assert_msg(result.bad_count == 1 && result.first_bad == 1, "%g passed", bad);
    expect_nan_rows(result.outputs[0], 1, 1);
    expect_nan_rows(result.outputs[1], 1, 1);
}
