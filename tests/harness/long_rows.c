/* Rows that a driver shares out over threads, blocks or launches. */
#include "harness.h"

static void check_case(recipe from) {
    const size_t mark = scratch_mark();
    test_case wanted = new_case(from);
    set_option(&wanted, SB_ROLE_GRADIENT, 1);
    run_reference(&wanted);
    expect_in(LAYOUT_DENSE, &wanted, "long rows");
    request placed = on_target(&wanted);
    if (wanted.expected.outputs[1]) {
        placed.outputs[1] = tensor_in(placed.args[0].value);
        expect_from(&wanted, &placed, "long rows in place");
    }
    release_scratch(mark);
}

/* Only a GPU changes its way among the later sizes. */
OP_CHECK(long_rows, works_on_rows) {
    static const int64_t sizes[][2] = {
        {1, 140001}, {3, 262144}, {2, 300004}, {300, 4100}, {40, 50257}};
    const size_t count = on_gpu() && !quick ? COUNT(sizes) : type == op->default_type;
    ck_assert_int_eq(sb_set_threads(test_target.context, 5), SB_OK);
    for (size_t i = 0; i < count && type != SB_FLOAT16; i++) {
        check_case(random_recipe(op, type, SHAPE(sizes[i][0]), sizes[i][1]));
    }
    ck_assert_int_eq(sb_set_threads(test_target.context, 0), SB_OK);
}

/* A CPU moves such rows in batches: here a whole one, and then too few to move together. */
OP_CHECK(long_transposed_rows, works_on_rows) {
    ck_assert_int_eq(sb_set_threads(test_target.context, 1), SB_OK);
    test_case wanted = new_case(random_recipe(op, type, SHAPE(18), 2100));
    set_option(&wanted, SB_ROLE_GRADIENT, 1);
    run_reference(&wanted);
    expect_in(LAYOUT_TRANSPOSED, &wanted, "long transposed rows");
    if (sb_output_index(op, "batch_stats") >= 0) {
        const request placed = move_request(LAYOUT_TRANSPOSED, test_target.device, &wanted.asked);
        run_with_backward(&placed);
    }
    ck_assert_int_eq(sb_set_threads(test_target.context, 0), SB_OK);
}
