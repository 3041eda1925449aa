#include "tests/oracle/chances.h"

enum { RUN_LENGTH = 256 };

/* Few rows get many runs each, and many rows take several passes of a GPU's sort. A GPU takes
 * columns in packs where 4 divides their number. */
static const struct {
    int rows, columns, draws;
} cases[] = {{3, 1, 5000}, {2, 37, 1100}, {70000, 1, 3000}, {300, 530, 40},  {1, 2, 512},
             {4, 3, 0},    {3, 8, 2000},  {90, 1100, 40},   {300, 1, 140000}};

static double add(sb_type type, double a, double b) {
    return type == SB_FLOAT64 ? a + b : (double)((float)a + (float)b);
}

static void expect_sums(sb_type type, int rows, int columns, int draws) {
    const int64_t size[] = {rows, columns}, cells = (int64_t)rows * columns;
    const double *x = seeded_values(type, 1, draws * columns);
    double *indices = new_doubles(draws), *counts = new_doubles(rows);
    double *open = new_doubles(cells), *closed = new_doubles(cells);
    memset(counts, 0, (size_t)rows * sizeof *counts);
    memset(open, 0, (size_t)cells * sizeof *open);
    memset(closed, 0, (size_t)cells * sizeof *closed);
    for (int draw = 0; draw < draws; draw++) {
        /* Some lie just outside, at -1 or at `rows`. */
        const int row = rows == 1 ? 0 : (int)(seeded_bits(2, (uint64_t)draw) % (rows + 2U)) - 1;
        indices[draw] = row;
        for (int column = 0; row >= 0 && row < rows && column < columns; column++) {
            const int cell = row * columns + column;
            counts[row] += column == 0;
            open[cell] = add(type, open[cell], x[draw * columns + column]);
            if ((int)counts[row] % RUN_LENGTH == 0) {
                closed[cell] = add(type, closed[cell], open[cell]);
                open[cell] = 0;
            }
        }
    }
    const double *found =
        RESULTS("scatter_add", {ARG("x", tensor_of_doubles(type, SHAPE(draws, columns), x)),
                                ARG("indices", tensor_of_doubles(SB_INT32, SHAPE(draws), indices)),
                                ARG("size", sb_sizes_value(size, 2))});
    for (int64_t cell = 0; cell < cells; cell++) {
        const double expected = round_to(type, add(type, closed[cell], open[cell]));
        if (found[cell] != expected) { /* an assertion that passes is slow too */
            expect_same(found[cell], expected, cell);
        }
    }
}

START_TEST(adds_each_rows_items_in_runs) {
    for (int i = 0; i < SB_COUNT(cases); i++) {
        expect_sums(FLOAT_TYPE, cases[i].rows, cases[i].columns, cases[i].draws);
    }
}
END_TEST

TEST_SUITE(scatter_add) {
    add_float_test(tests, adds_each_rows_items_in_runs);
}
