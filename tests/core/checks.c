/* Which bad values fail a call, and when. */
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core.h"

/* Its second row is bad. */
static prepared_call *loss_with(sb_check check, double logit, double label) {
    prepared_call *call =
        PREPARE("cross_entropy", {ARG("pred", TENSOR(SB_FLOAT32, SHAPE(2, 2), 0, 0, 0, logit)),
                                  ARG("target", TENSOR(SB_INT64, SHAPE(2), 0, label))});
    call->call.check = check;
    return call;
}

static sb_code run_and_wait(prepared_call *call) {
    const outcome got = run_prepared(&test_target, call);
    ck_assert_int_eq(got.bad_count, 1);
    ck_assert_int_eq(got.first_bad, 1);
    return got.code != SB_OK ? got.code : sb_synchronize(test_target.context);
}

START_TEST(levels_differ_only_in_what_fails) {
    ck_assert_int_eq(run_and_wait(loss_with(SB_CHECK_NONE, 0, 2)), SB_OK);
    assert_error(run_and_wait(loss_with(SB_CHECK_ALL, NAN, 0)), SB_CHECK_FAILED,
                 "cross_entropy: 1 bad row, the first at index 1: pred[1, 1] is nan");
    for (sb_check check = SB_CHECK_ARGUMENTS; check <= SB_CHECK_LATER; check++) {
        ck_assert_int_eq(run_and_wait(loss_with(check, NAN, 0)), SB_OK);
        assert_error(run_and_wait(loss_with(check, NAN, 2)), SB_CHECK_FAILED,
                     on_gpu() ? "had a bad value in target" : "target is 2; needs a class");
        ck_assert_int_eq(sb_synchronize(test_target.context), SB_OK);
    }
}
END_TEST

START_TEST(a_later_call_fails_once_and_writes_nothing) {
    ck_assert_int_eq(run_prepared(&test_target, loss_with(SB_CHECK_LATER, 0, 2)).code, SB_OK);
    ck_assert_int_eq(run_prepared(&test_target, loss_with(SB_CHECK_LATER, 0, 0)).code, SB_OK);
    ck_assert_int_eq(run_prepared(&test_target, loss_with(SB_CHECK_NONE, 0, 0)).code, SB_OK);
    prepared_call *later = loss_with(SB_CHECK_ARGUMENTS, 0, 0);
    assert_error(run_prepared(&test_target, later).code, SB_CHECK_FAILED, "an earlier call");
    assert_untouched(later->outputs[0]);
    ck_assert_int_eq(run_prepared(&test_target, later).code, SB_OK);
    ck_assert_int_eq(sb_poll_checks(test_target.context), SB_OK);
}
END_TEST

START_TEST(a_child_does_not_inherit_a_failure) {
    ck_assert_int_eq(run_prepared(&test_target, loss_with(SB_CHECK_LATER, 0, 2)).code, SB_OK);
    const pid_t child = fork();
    if (child == 0) {
        _exit((int)sb_synchronize(test_target.context));
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    assert_error(sb_poll_checks(test_target.context), SB_CHECK_FAILED, "cross_entropy: ");
}
END_TEST

START_TEST(a_plan_fixes_a_known_check) {
    sb_plan *plan = plan_of(loss_with(SB_CHECK_NONE, 0, 0));
    assert_error(sb_plan_run(plan, &loss_with(SB_CHECK_ALL, 0, 0)->call), SB_BAD_VALUE,
                 "check differs");
    sb_plan_destroy(plan);
    assert_error(run_prepared(&test_target, loss_with(SB_CHECK_LATER + 1, 0, 0)).code, SB_BAD_VALUE,
                 "needs an sb_check");
    assert_error(sb_synchronize(NULL), SB_BAD_VALUE, "context is NULL");
}
END_TEST

START_TEST(a_call_from_an_older_header_has_no_check) {
    prepared_call *call = loss_with(SB_CHECK_ALL, 0, 2);
    call->call.struct_size = offsetof(sb_call, check);
    ck_assert_int_eq(run_and_wait(call), SB_OK);
}
END_TEST

TEST_SUITE(checks) {
    tcase_add_test(tests, levels_differ_only_in_what_fails);
    tcase_add_test(tests, a_later_call_fails_once_and_writes_nothing);
    tcase_add_test(tests, a_child_does_not_inherit_a_failure);
    tcase_add_test(tests, a_plan_fixes_a_known_check);
    tcase_add_test(tests, a_call_from_an_older_header_has_no_check);
}
