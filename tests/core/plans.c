/* What a plan lets change between runs, and what it does not. */
#include "core.h"

START_TEST(rebinds_pointers_key_origin_and_scalars) {
    const sb_region start = {sizeof start, 1, (int64_t[]){1000}, (int64_t[]){0}, (int64_t[]){3}};
    sb_region later = start;
    later.origin = (int64_t[]){501};
    prepared_call *first =
        PREPARE("normal", {ARG("mean", TENSOR(SB_FLOAT32, SHAPE(3), 1, 2, 3)), ARG("std", 1.0)},
                .region = &start);
    sb_plan *plan = plan_of(first);
    const request changed = {"normal",
                             {ARG("mean", TENSOR(SB_FLOAT32, SHAPE(3), 7, 8, 9)), ARG("std", 3)},
                             .key = KEY(5),
                             .region = &later};
    const prepared_call *second = prepare_call(&test_target, &changed);
    ck_assert_int_eq(sb_plan_run(plan, &second->call), SB_OK);
    assert_same_bits(second->outputs[0], run_clean(&changed));
    assert_untouched(first->outputs[0]);
    sb_plan_destroy(plan);
}
END_TEST

static void assert_stale(const sb_plan *plan, const prepared_call *changed, const char *words) {
    assert_error(sb_plan_run(plan, &changed->call), SB_BAD_VALUE, words);
    assert_untouched(changed->outputs[0]);
}

START_TEST(refuses_other_tensors) {
    sb_plan *plan = plan_of(PREPARE("normal", .outputs = {blank(SB_FLOAT32, SHAPE(2, 3))}));
    tensor *out = blank(SB_FLOAT32, SHAPE(2, 3)), *elsewhere = alias(out);
    elsewhere->dl.device.device_id = 1;
    tensor *others[] = {
        blank(SB_FLOAT32, SHAPE(3, 2)), blank(SB_FLOAT32, SHAPE(6)), blank(SB_FLOAT16, SHAPE(2, 3)),
        elsewhere, new_tensor_in(LAYOUT_TRANSPOSED, test_target.device, SB_FLOAT32, out->shape)};
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): it is an array of pointers */
    for (size_t i = 0; i < COUNT(others); i++) {
        assert_stale(plan, PREPARE("normal", .outputs = {others[i]}),
                     "normal: out differs from the plan's");
    }
    assert_stale(plan, PREPARE("normal", {ARG("std", blank(SB_FLOAT32, RANK_0))}, .outputs = {out}),
                 "std differs");
    assert_stale(plan, PREPARE("normal", .keys = blank(SB_UINT32, SHAPE(4)), .outputs = {out}),
                 "key differs");
    assert_stale(plan, PREPARE("normal", .without_status = true, .outputs = {out}),
                 "status differs");
    assert_stale(plan, PREPARE("normal", .shape = out->shape, .outputs = {out}),
                 "the region differs");
    sb_plan_destroy(plan);
}
END_TEST

START_TEST(refuses_scalars_that_fix_a_shape) {
    prepared_call *split = PREPARE("split", {ARG("n", 2)});
    sb_plan *plan = plan_of(split);
    split->args[0] = VALUE(3);
    assert_stale(plan, split, "split: n differs from the plan's");
    sb_plan_destroy(plan);
}
END_TEST

START_TEST(checks_each_run_anew) {
    int64_t origin = 0;
    const sb_region region = {sizeof region, 1, (int64_t[]){10}, &origin, (int64_t[]){4}};
    prepared_call *call = PREPARE(
        "truncated_normal", {ARG("std", 1), ARG("low", 0), ARG("high", 1)}, .region = &region);
    sb_plan *plan = plan_of(call);
    origin = 7;
    assert_stale(plan, call, "needs to lie inside");
    origin = 6;
    call->args[2] = VALUE(2);
    assert_stale(plan, call, "needs low <= high");
    call->args[2] = VALUE(0);
    call->args[1] = VALUE(0);
    assert_stale(plan, call, "std is 0; needs");
    call->args[1] = VALUE(1);
    ck_assert_int_eq(sb_plan_run(plan, &call->call), SB_OK);
    sb_plan_destroy(plan);
}
END_TEST

/* The second run finds the first one's leavings in the workspace. */
START_TEST(runs_again_and_guards_its_workspace) {
    const request example = full_example(_i, 30000);
    const outcome expected = run_accepted(&example);
    prepared_call *call = prepare_call(&test_target, &example);
    sb_plan *plan = plan_of(call);
    if (call->call.workspace_size > 0) {
        call->call.workspace_size--;
        assert_stale(plan, call, "workspace has");
        call->call.workspace_size++;
    }
    ck_assert_int_eq(sb_plan_run(plan, &call->call), SB_OK);
    prepared_call *again = prepare_call(&test_target, &example);
    again->call.workspace = call->call.workspace;
    again->call.workspace_size = call->call.workspace_size;
    ck_assert_int_eq(sb_plan_run(plan, &again->call), SB_OK);
    assert_same_outputs(call, &expected);
    assert_same_outputs(again, &expected);
    sb_plan_destroy(plan);
}
END_TEST

START_TEST(status_adds_up_over_runs) {
    tensor *std = TENSOR(SB_FLOAT32, SHAPE(4), 1, 1, -1, -1);
    prepared_call *call = PREPARE("normal", {ARG("std", std)});
    run_prepared(&test_target, call);
    upload_doubles(std, (double[]){1, -1, 1, 1});
    run_prepared(&test_target, call);
    upload_doubles(std, (double[]){1, 1, 1, -1});
    const outcome total = run_prepared(&test_target, call);
    ck_assert_int_eq(total.bad_count, 4);
    ck_assert_int_eq(total.first_bad, 1);
}
END_TEST

TEST_SUITE(plans) {
    tcase_add_test(tests, rebinds_pointers_key_origin_and_scalars);
    tcase_add_test(tests, refuses_other_tensors);
    tcase_add_test(tests, refuses_scalars_that_fix_a_shape);
    tcase_add_test(tests, checks_each_run_anew);
    tcase_add_loop_test(tests, runs_again_and_guards_its_workspace, 0, count_ops());
    tcase_add_test(tests, status_adds_up_over_runs);
}
