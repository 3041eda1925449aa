/* What a loss saves has the same bits everywhere, and its backward op makes the fused gradient. */
#include "harness.h"

static bool is_loss(const sb_op *op) {
    return find_role(op, SB_ROLE_REDUCTION) >= 0 && sb_output_index(op, "batch_stats") >= 0;
}

/* Puts a value in the last element of an argument, if that is a tensor of floats. */
static void plant(const test_case *changed, int param, double value) {
    tensor *given = tensor_argument(changed, param);
    if (given && given->count > 0 && sb_type_in(given->type, SB_FLOAT_TYPES)) {
        double *values = download_doubles(given);
        values[given->count - 1] = value;
        upload_doubles(given, values);
    }
}

static void check_case(recipe from, layout order) {
    const size_t mark = scratch_mark();
    test_case wanted = new_case(from);
    if (random_below(3) == 0 && !spares_nan(from.op, 0)) {
        plant(&wanted, 0, __builtin_nan(""));
    }
    if (random_below(2) == 0) {
        plant(&wanted, find_role(from.op, SB_ROLE_WEIGHTS), 0);
    }
    wanted.asked.saves = true;
    run_reference(&wanted);
    expect_in(order, &wanted, "saved outputs");
    wanted.asked.saves = false;
    set_option(&wanted, SB_ROLE_GRADIENT, 1);
    const request placed = move_request(order, test_target.device, &wanted.asked);
    run_with_backward(&placed);
    release_scratch(mark);
}

/* Only a GPU changes its way among the later sizes. */
OP_CHECK(backward_ops, is_loss) {
    static const int64_t sizes[][2] = {{0, 5},      {1, 1},     {37, 10},   {19, 130},
                                       {5, 1030},   {3, 4103},  {700, 512}, {1100, 136},
                                       {20, 33001}, {2, 300004}};
    const size_t count = on_gpu() && !quick && works_on_rows(op) ? COUNT(sizes) : 6;
    for (size_t i = 0; i < count; i++) {
        const shape space = has_rows(op) ? SHAPE(sizes[i][0]) : SHAPE(sizes[i][0], sizes[i][1]);
        check_case(random_recipe(op, type, space, sizes[i][1]), LAYOUT_DENSE);
        if (sampled()) {
            check_case(random_recipe(op, type, space, sizes[i][1]),
                       (layout)random_below(LAYOUT_COUNT));
        }
    }
}
