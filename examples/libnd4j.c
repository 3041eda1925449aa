/* A host that holds its arrays as libnd4j does, as a buffer and its shapeInfo. It runs libnd4j's
 * six special random ops on c- and f-ordered buffers. Both orders get the same draws.
 *
 *     cc libnd4j.c $(pkg-config --cflags --libs samebits) -o libnd4j && ./libnd4j
 */
#include <stdbool.h>
#include <stdio.h>

#include <samebits/samebits.h>

enum { ROWS = 2, COLUMNS = 3, COUNT = ROWS * COLUMNS };
enum { ARRAY_FLOAT = 8192, ARRAY_INT = 131072 };

typedef struct {
    int64_t shape_info[2 * 2 + 4];
    union {
        float floats[COUNT];
        int32_t integers[COUNT];
    } buffer;
    DLTensor tensor;
} matrix;

static int64_t offset_of(const matrix *array, int64_t index) {
    return index / COLUMNS * array->shape_info[3] + index % COLUMNS * array->shape_info[4];
}

/* `values` are row-major, or NULL. */
static sb_code set_up(matrix *array, char order, int64_t flags, const float *values) {
    const bool c = order == 'c';
    *array = (matrix){{2, ROWS, COLUMNS, c ? COLUMNS : 1, c ? 1 : ROWS, flags, 1, order}};
    for (int i = 0; values && i < COUNT; i++) {
        array->buffer.floats[offset_of(array, i)] = values[i];
    }
    array->tensor = (DLTensor){.data = &array->buffer, .device = {kDLCPU, 0}};
    return sb_tensor_from_shape_info(array->shape_info, 2 * 2 + 4, &array->tensor);
}

typedef struct {
    const char *their_name, *our_name;
    int64_t result_flags;
    sb_value args[2];
} random_op;

static sb_code draw_and_print(sb_context *context, const random_op *random, char order) {
    matrix z;
    const sb_op *op = NULL;
    const sb_value output = sb_tensor_value(&z.tensor);
    const sb_call call = {sizeof call, random->args, 2, &output, 1, .key = sb_make_key(119, 0)};
    sb_code code = set_up(&z, order, random->result_flags, NULL);
    code = code ? code : sb_find_op(context, random->our_name, 1, &op);
    code = code ? code : sb_run(context, op, &call);
    if (code == SB_OK) {
        printf("%c %s:", order, random->their_name);
        for (int i = 0; i < COUNT; i++) {
            const int64_t at = offset_of(&z, i);
            printf(" %.9g", random->result_flags == ARRAY_INT ? (double)z.buffer.integers[at]
                                                              : (double)z.buffer.floats[at]);
        }
        printf("\n");
    }
    return code;
}

static sb_code run_all(sb_context *context, char order) {
    static const int64_t vector_info[] = {1, 3, 1, ARRAY_FLOAT, 1, 'c'};
    float items[] = {1.5F, 2.5F, 3.5F}, odds[] = {0.5F, 0, 0.5F};
    DLTensor source = {items, {kDLCPU, 0}}, weights = {odds, {kDLCPU, 0}};
    matrix means, chances;
    sb_code code = sb_tensor_from_shape_info(vector_info, 6, &source);
    code = code ? code : sb_tensor_from_shape_info(vector_info, 6, &weights);
    code = code ? code : set_up(&means, order, ARRAY_FLOAT, (float[]){15, 25, 35, 45, 55, 65});
    code = code ? code : set_up(&chances, order, ARRAY_FLOAT, (float[]){0, 0.5F, 1, 1, 0.5F, 0});

    const sb_value zero = sb_float_value(0), one = sb_float_value(1), trials = sb_int_value(100);
    const random_op all[] = {
        {"Choice", "choice", ARRAY_FLOAT, {sb_tensor_value(&source), sb_tensor_value(&weights)}},
        {"GaussianDistribution", "normal", ARRAY_FLOAT, {sb_tensor_value(&means.tensor), one}},
        {"BinomialDistribution", "binomial", ARRAY_INT, {trials, sb_float_value(0.25)}},
        {"BinomialDistributionEx",
         "binomial",
         ARRAY_INT,
         {trials, sb_tensor_value(&chances.tensor)}},
        {"TruncatedNormalDistribution", "truncated_normal", ARRAY_FLOAT, {zero, one}},
        {"LogNormalDistribution", "lognormal", ARRAY_FLOAT, {zero, one}}};
    for (size_t i = 0; code == SB_OK && i < sizeof all / sizeof *all; i++) {
        code = draw_and_print(context, &all[i], order);
    }
    return code;
}

int main(void) {
    sb_context *context = NULL;
    const bool failed =
        sb_context_create(&context) || run_all(context, 'c') || run_all(context, 'f');
    if (failed) {
        (void)fprintf(stderr, "libnd4j: %s\n", sb_last_error());
    }
    sb_context_destroy(context);
    return failed;
}
