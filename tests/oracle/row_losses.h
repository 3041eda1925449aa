/* For the tests of ops/row_losses: holds a loss to its definition, in long double, and its
 * gradients to central differences of that. */
#pragma once

#include "histogram.h"
#include "known_losses.h"

enum { LOSS_ROWS = 3 };

typedef struct {
    int index, columns;
    long double *pred, *target;
} exact_row;

typedef long double row_definition(const exact_row *row);

typedef struct {
    request asked; /* without the inputs */
    row_definition *definition;
    double pred_spread;
    double target_low, target_high; /* equal where the target is no input */
} row_loss;

/* ln sum(e^(x / temperature)) */
long double log_sum_exp(const long double *x, int count, long double temperature);

/* On LOSS_ROWS rows of one length, and of a length for each of the drivers' ways. */
void expect_definition_at(const row_loss *loss, sb_type type, int columns);
void expect_definition(const row_loss *loss, sb_type type);

/* `bad` in row 1 of the first input or the second spoils that row, and no other. */
void expect_bad_input(const char *op, sb_type type, int input, double bad);
