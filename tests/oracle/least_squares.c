#include "least_squares.h"

#include <math.h>

const regression_size regression_sizes[REGRESSION_SIZES] = {
    {2, 0, 3},      {2, 5, 0},     {70, 1, 1},    {37, 7, 4},    {9, 30, 5},    {3, 100, 16},
    {2, 1000, 10},  {1, 2048, 16}, {2, 4097, 2},  {11, 9, 17},   {2, 900, 64},  {3, 1100, 36},
    {2, 129, 65},   {2, 70, 200},  {2, 133, 512}, {2, 31, 516},  {2, 50, 1024}, {1, 300, 1025},
    {2, 7, 2052},   {1, 19, 4096}, {2, 10, 4097}, {1, 9, 16388}, {1, 70000, 8}, {1, 1100000, 1},
    {1, 17000, 40}, {1, 70, 8200}};

static double *seeded_values(sb_type type, int64_t count, uint64_t *state) {
    double *values = new_doubles(count);
    for (int64_t i = 0; i < count; i++) {
        *state = *state * 6364136223846793005U + 1442695040888963407U;
        const double value = (double)(int64_t)*state * 0x1p-63;
        values[i] = type >= SB_FLOAT32 ? computed(type, value) : trunc(value * 256) / 256;
    }
    return values;
}

regression seeded_regression(sb_type type, regression_size size) {
    uint64_t state = (uint64_t)(size.rows + size.columns);
    regression batch = {type, size};
    batch.x = seeded_values(type, size.problems * size.rows * size.columns, &state);
    batch.y = seeded_values(type, size.problems * size.rows, &state);
    batch.theta = seeded_values(type, size.problems * size.columns, &state);
    return batch;
}

regression problem_of(const regression *batch, int64_t index) {
    const int64_t rows = batch->size.rows, columns = batch->size.columns;
    return (regression){batch->type,
                        {1, rows, columns},
                        batch->x + index * rows * columns,
                        batch->y + index * rows,
                        batch->theta + index * columns};
}

static tensor *laid_out(sb_type type, layout order, shape of, const double *values) {
    tensor *made = new_tensor_in(order, test_target.device, type, of);
    upload_doubles(made, values);
    return made;
}

request request_for(const char *op, const regression *batch, layout order) {
    const int64_t count = batch->size.problems, rows = batch->size.rows;
    const int64_t columns = batch->size.columns;
    return (request){
        op,
        {ARG("x", laid_out(batch->type, order, SHAPE(count, rows, columns), batch->x)),
         ARG("y", laid_out(batch->type, order, SHAPE(count, rows), batch->y)),
         ARG("theta", laid_out(batch->type, order, SHAPE(count, columns), batch->theta))},
        .output_layout = order};
}

double computed(sb_type type, double value) {
    return type == SB_FLOAT64 ? value : (double)(float)value;
}

double computed_fma(sb_type type, double a, double b, double c) {
    return type == SB_FLOAT64 ? fma(a, b, c) : (double)fmaf((float)a, (float)b, (float)c);
}

static int64_t power_of_two(int64_t least, int64_t low, int64_t high) {
    while (low < least && low < high) {
        low *= 2;
    }
    return low;
}

static int64_t team_of(int64_t columns) {
    return columns <= 16 ? 1 : power_of_two((columns + 15) / 16, 4, 256);
}

static double tree(sb_type type, double *sums, int64_t count) {
    for (; count > 1; count = (count + 1) / 2) {
        for (int64_t i = 0; i < count; i += 2) {
            sums[i / 2] = i + 1 < count ? computed(type, sums[i] + sums[i + 1]) : sums[i];
        }
    }
    return count > 0 ? sums[0] : 0;
}

static double ordered_dot(sb_type type, const double *a, const double *b, int64_t count,
                          int64_t chains) {
    double sums[1024];
    for (int64_t j = 0; j < count; j++) {
        sums[j % chains] = computed_fma(type, a[j], b[j], j < chains ? 0 : sums[j % chains]);
    }
    return tree(type, sums, count < chains ? count : chains);
}

double ordered_norm(const regression *one) {
    const int64_t columns = one->size.columns;
    return ordered_dot(one->type, one->theta, one->theta, columns, team_of(columns));
}

double *ordered_means(const regression *one) {
    const sb_type type = one->type;
    const int64_t rows = one->size.rows, columns = one->size.columns, team = team_of(columns);
    const int64_t size = rows * (columns > 16 * team ? columns : 16 * team);
    const int64_t length = size <= 65536 ? power_of_two((size + 4095) / 4096, 4, 16)
                                         : power_of_two((size + 2097151) / 2097152, 8, 256);
    const int64_t strands = power_of_two((rows + length - 1) / length, 1, 32 / team);
    const int64_t band = strands * length;
    const int64_t count = (rows + band - 1) / band * strands;
    double *sums = new_doubles((columns + 1) * count), *means = new_doubles(columns + 1);
    for (int64_t i = 0; i < rows; i++) {
        const double *x = one->x + i * columns;
        const double prediction =
            ordered_dot(type, x, one->theta, columns, team > 1 ? 4 * team : 16);
        const double residual = computed(type, prediction - one->y[i]);
        double *sum = sums + i / band * strands + i % strands;
        for (int64_t j = 0; j <= columns; j++, sum += count) {
            *sum = computed_fma(type, j < columns ? x[j] : residual, residual, *sum);
        }
    }
    for (int64_t j = 0; j <= columns && rows > 0; j++) {
        means[j] = computed(type, tree(type, sums + j * count, count) / (double)rows);
    }
    return means;
}
