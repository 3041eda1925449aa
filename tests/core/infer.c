/* sb_infer, on tensors that have no data. */
#include "core.h"

static tensor *abstract(sb_type type, shape of) {
    tensor *made = blank(type, of);
    made->dl.data = NULL;
    return made;
}

static void assert_inferred(prepared_call *call, size_t output, sb_type type, shape of) {
    sb_output_spec spec = {sizeof spec};
    call->call.output_count = 0;
    ck_assert_msg(sb_infer(call->op, &call->call, output, &spec) == SB_OK, "%s", sb_last_error());
    ck_assert(spec.present);
    ck_assert_int_eq(sb_type_of(spec.dtype), type);
    ck_assert_int_eq(spec.rank, of.rank);
    ck_assert_mem_eq(spec.shape, of.extents, (size_t)of.rank * sizeof *of.extents);
}

START_TEST(elements) {
    const tensor *column = abstract(SB_FLOAT16, SHAPE(5, 1)),
                 *row = abstract(SB_BFLOAT16, SHAPE(3));
    sb_value weak = VALUE(abstract(SB_FLOAT64, RANK_0));
    weak.flags = SB_WEAK;
    assert_inferred(PREPARE("normal"), 0, SB_FLOAT32, RANK_0);
    assert_inferred(PREPARE("normal", {ARG("mean", column), ARG("std", row)}), 0, SB_FLOAT32,
                    SHAPE(5, 3));
    assert_inferred(PREPARE("normal", {ARG("mean", column), ARG("std", weak)}), 0, SB_FLOAT16,
                    SHAPE(5, 1));
    assert_inferred(
        PREPARE("normal", {ARG("std", row)}, .shape = SHAPE(2, 3), .dtype = DTYPE(SB_FLOAT64)), 0,
        SB_FLOAT64, SHAPE(2, 3));
    assert_inferred(PREPARE("dropout", {ARG("x", row), ARG("p", abstract(SB_FLOAT64, SHAPE(3)))}),
                    0, SB_BFLOAT16, SHAPE(3));
    assert_inferred(PREPARE("bits", .keys = abstract(SB_INT32, SHAPE(6, 4))), 0, SB_UINT32,
                    SHAPE(6));
}
END_TEST

START_TEST(keys) {
    const tensor *batch = abstract(SB_INT32, SHAPE(6, 1, 4));
    assert_inferred(PREPARE("split", {ARG("n", 3)}), 0, SB_UINT32, SHAPE(3, 4));
    assert_inferred(PREPARE("split", {ARG("n", 3)}, .keys = batch), 0, SB_INT32, SHAPE(6, 1, 3, 4));
    assert_inferred(PREPARE("fold_in", {ARG("data", abstract(SB_INT8, SHAPE(5)))}, .keys = batch),
                    0, SB_INT32, SHAPE(6, 5, 4));
}
END_TEST

START_TEST(rows) {
    request loss = {"hl_gauss_loss",
                    {ARG("logits", abstract(SB_FLOAT16, SHAPE(2, 5, 7))), ARG("targets", 0.5),
                     ARG("low", 0), ARG("high", 1)}};
    prepared_call *reduced = prepare_call(&test_target, &loss);
    sb_output_spec spec = {sizeof spec};
    assert_inferred(reduced, 0, SB_FLOAT32, RANK_0);
    ck_assert(sb_infer(reduced->op, &reduced->call, 1, &spec) == SB_OK && !spec.present);
    assert_error(sb_infer(reduced->op, &reduced->call, 4, &spec), SB_BAD_VALUE,
                 "no output number 4");
    loss.args[4] = (argument)ARG("reduction", "none");
    loss.args[5] = (argument)ARG("grad", 1);
    assert_inferred(prepare_call(&test_target, &loss), 0, SB_FLOAT32, SHAPE(2, 5));
    assert_inferred(prepare_call(&test_target, &loss), 1, SB_FLOAT16, SHAPE(2, 5, 7));
    assert_inferred(PREPARE("hl_gauss_probs", {ARG("values", abstract(SB_FLOAT64, SHAPE(3))),
                                               ARG("support", abstract(SB_FLOAT32, SHAPE(9)))}),
                    0, SB_FLOAT64, SHAPE(3, 8));
}
END_TEST

TEST_SUITE(infer) {
    tcase_add_test(tests, elements);
    tcase_add_test(tests, keys);
    tcase_add_test(tests, rows);
}
