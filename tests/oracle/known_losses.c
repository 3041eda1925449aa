#include "known_losses.h"

enum { CASE_SIZE = 24 };

tensor *case_multiples(sb_type type, double factor) {
    double values[CASE_SIZE];
    for (int i = 0; i < CASE_SIZE; i++) {
        values[i] = (i + 1) * factor;
    }
    return tensor_of_doubles(type, SHAPE(2, 3, 4), values);
}

tensor *case_labels(sb_type type) {
    return TENSOR(type, SHAPE(2, 3, 4), 0, 1, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 0, 1,
                  1, 0, 1, 0);
}

void expect_loss(request asked, double expected) {
    const tensor *loss = run_clean(&asked);
    ck_assert_int_eq(loss->count, 1);
    const double slack = loss->type == SB_FLOAT64 ? 5e-8 : 3e-7;
    expect_near(loss->type, download_doubles(loss)[0], expected, slack * fabs(expected), "loss", 0);
}
