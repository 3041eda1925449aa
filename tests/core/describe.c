/* sb_describe. tests/python/test_describe.py holds its answers against real runs of every op. */
#include "core.h"

static sb_description described(prepared_call *prepared) {
    sb_description description = {sizeof description};
    prepared->call.output_count = 0;
    ck_assert_msg(sb_describe(test_target.context, prepared->op, &prepared->call, &description) ==
                      SB_OK,
                  "%s", sb_last_error());
    return description;
}

START_TEST(the_example_of_the_manual) {
    const sb_description call =
        described(PREPARE("cross_entropy", {ARG("pred", blank(SB_FLOAT16, SHAPE(8, 10))),
                                            ARG("target", blank(SB_INT64, SHAPE(8))),
                                            ARG("reduction", "none"), ARG("grad", 1)}));
    const sb_dim *rows = &call.dims[0], *classes = &call.dims[1];
    ck_assert(call.batch_rank == 1 && call.dim_count == 2 && call.region_rank == -1);
    ck_assert(rows->extent == 8 && rows->kind == SB_DIM_BATCH && rows->split == SB_SPLIT_FREELY);
    ck_assert(rows->source == SB_FROM_ARGUMENT && rows->param == 0 && rows->axis == 0);
    ck_assert_str_eq(classes->name, "classes");
    ck_assert(classes->kind == SB_DIM_CORE && classes->split == SB_SPLIT_NEVER &&
              classes->axis == 1);
    ck_assert(call.args[1].rank == 1 && call.args[1].dims[0] == 0 && !call.args[2].present);
    ck_assert(sb_type_of(call.outputs[0].dtype) == SB_FLOAT32 && call.outputs[0].rank == 1);
    ck_assert(sb_type_of(call.outputs[1].dtype) == SB_FLOAT16);
    ck_assert_int_eq(sb_axis_extent(&call, &call.outputs[1], 1), 10);
}
END_TEST

START_TEST(a_region_gives_the_batch_of_a_sampler) {
    const sb_description call =
        described(PREPARE("normal", {ARG("std", blank(SB_FLOAT32, SHAPE(1, 5)))},
                          .shape = SHAPE(2, 3, 5), .keys = blank(SB_UINT32, SHAPE(2, 4))));
    const sb_tensor_axes *std = &call.args[1];
    ck_assert(call.region_rank == 3 && call.dims[2].source == SB_FROM_REGION);
    ck_assert_int_eq(call.dims[2].split, SB_SPLIT_BY_REGION);
    ck_assert(std->missing == 1 && std->dims[0] == SB_NO_DIM && std->dims[1] == 2);
    ck_assert(call.keys.is_whole && call.keys.dims[0] == 0 && call.keys.offsets[1] == 4);
}
END_TEST

START_TEST(a_status_counts_through_the_nodes_of_a_graph) {
    const sb_description call = described(PREPARE(
        "labor_sample",
        {ARG("indptr", blank(SB_INT64, SHAPE(6))), ARG("indices", blank(SB_INT64, SHAPE(9))),
         ARG("nodes", blank(SB_INT64, SHAPE(2, 3))), ARG("fanout", 1), ARG("seed", 0)}));
    ck_assert(call.batch_rank == 1 && call.dims[call.status_dim].extent == 3);
    ck_assert(call.outputs[0].dims[1] == call.status_dim && call.outputs[0].offsets[1] == 1);
    ck_assert(!call.outputs[1].present);
}
END_TEST

START_TEST(a_sum_reduces_the_batch) {
    const sb_description call =
        described(PREPARE("l2_loss", {ARG("x", blank(SB_FLOAT32, SHAPE(6)))}));
    ck_assert(call.dims[0].kind == SB_DIM_REDUCED && call.dims[0].split == SB_SPLIT_NEVER);
    ck_assert(call.outputs[0].missing == -1 && call.status_dim == SB_NO_DIM);
}
END_TEST

START_TEST(what_is_missing_is_refused) {
    prepared_call *normal = PREPARE("normal");
    sb_description unsized = {0}, sized = {sizeof sized};
    assert_error(sb_describe(test_target.context, normal->op, &normal->call, &unsized),
                 SB_BAD_VALUE, "struct_size");
    assert_error(sb_describe(NULL, normal->op, &normal->call, &sized), SB_BAD_VALUE, "context");
    assert_error(sb_describe(test_target.context, NULL, &normal->call, &sized), SB_BAD_VALUE,
                 "op is NULL");
}
END_TEST

/* Planning reads no memory, so the second GPU need not exist. */
START_TEST(managed_memory_goes_with_any_gpu) {
    enum { CUDA_MANAGED = 13 };
    tensor *std = blank(SB_FLOAT32, SHAPE(4)), *out = blank(SB_FLOAT32, SHAPE(4));
    prepared_call *normal =
        PREPARE("normal", {ARG("std", std)}, .outputs = {out}, .without_status = true);
    sb_plan *plan = NULL;
    std->dl.device = (DLDevice){kDLCUDA, 1};
    out->dl.device = (DLDevice){kDLCUDA, 0};
    assert_error(sb_plan_create(test_target.context, normal->op, &normal->call, &plan),
                 SB_BAD_VALUE, "needs all tensors on one device");
    out->dl.device = (DLDevice){(DLDeviceType)CUDA_MANAGED, 0};
    const sb_code code = sb_plan_create(test_target.context, normal->op, &normal->call, &plan);
    ck_assert_msg(code == SB_OK || code == SB_NOT_FOUND, "%s", sb_last_error());
    sb_plan_destroy(plan);
}
END_TEST

TEST_SUITE(describe) {
    tcase_add_test(tests, the_example_of_the_manual);
    tcase_add_test(tests, a_region_gives_the_batch_of_a_sampler);
    tcase_add_test(tests, a_status_counts_through_the_nodes_of_a_graph);
    tcase_add_test(tests, a_sum_reduces_the_batch);
    tcase_add_test(tests, what_is_missing_is_refused);
    tcase_add_test(tests, managed_memory_goes_with_any_gpu);
}
