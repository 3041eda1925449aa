/* The host's rounding, flushing and traps change no bit, and are the same after a call. */
#include <fenv.h>

#include "core.h"

typedef enum { UPWARD, DOWNWARD, TOWARD_ZERO, FLUSHING, TRAPPING, MODE_COUNT } mode;

static unsigned control_state(void) {
#ifdef __x86_64__
    enum { EXCEPTION_FLAGS = 0x3F };
    return __builtin_ia32_stmxcsr() & ~(unsigned)EXCEPTION_FLAGS;
#elif defined(__aarch64__)
    return __builtin_aarch64_get_fpcr();
#else
    return (unsigned)(fegetround() ^ fegetexcept());
#endif
}

static void enter(mode entered) {
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    feclearexcept(FE_ALL_EXCEPT);
    if (entered < FLUSHING) {
        fesetround(roundings[entered]);
    } else if (entered == TRAPPING) {
        feenableexcept(FE_ALL_EXCEPT);
    } else {
#ifdef __x86_64__
        enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
        __builtin_ia32_ldmxcsr(control_state() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
#elif defined(__aarch64__)
        enum { FLUSH_TO_ZERO = 1 << 24, DEFAULT_NAN = 1 << 25, ALTERNATIVE_HALF = 1 << 26 };
        __builtin_aarch64_set_fpcr(FLUSH_TO_ZERO | DEFAULT_NAN | ALTERNATIVE_HALF);
#endif
    }
}

/* Goes through every entry point that looks at a call. */
static prepared_call *run_in(mode entered, const request *asked) {
    prepared_call *call = prepare_call(&test_target, asked);
    sb_plan *plan = plan_of(call);
    sb_plan_destroy(plan);
    sb_output_spec spec = {sizeof spec};
    enter(entered);
    const unsigned before = control_state();
    const bool accepted =
        sb_infer(call->op, &call->call, 0, &spec) == SB_OK &&
        sb_plan_create(test_target.context, call->op, &call->call, &plan) == SB_OK &&
        sb_run(test_target.context, call->op, &call->call) == SB_OK &&
        sb_plan_run(plan, &call->call) == SB_OK;
    const unsigned after = control_state();
    fesetenv(FE_DFL_ENV);
    ck_assert_msg(accepted, "%s", sb_last_error());
    ck_assert_uint_eq(after, before);
    sb_plan_destroy(plan);
    return call;
}

/* The pool's threads start during the first call, and inherit the mode. */
START_TEST(no_op_depends_on_the_mode) {
    for (int op = 0; op < count_ops(); op++) {
        const request example = full_example(op, op == 0 ? 70000 : 2000);
        const prepared_call *call = run_in((mode)_i, &example);
        const outcome expected = run_accepted(&example);
        assert_same_outputs(call, &expected);
    }
    const request inexact = {"uniform", {ARG("low", 0.1), ARG("high", 0.7)}, .shape = SHAPE(70000)};
    assert_same_bits(run_in((mode)_i, &inexact)->outputs[0], run_clean(&inexact));
}
END_TEST

START_TEST(subnormals_survive) {
    const tensor *tiny = TENSOR(SB_FLOAT32, SHAPE(2), 0x1p-149, -0x3p-140);
    assert_same_bits(
        run_in((mode)_i, &(request){"dropout", {ARG("x", tiny), ARG("p", 0)}})->outputs[0], tiny);
    const request narrow = {"uniform", {ARG("low", 0x1p-149), ARG("high", 0x1p-148)}};
    assert_same_bits(run_in((mode)_i, &narrow)->outputs[0], TENSOR(SB_FLOAT32, RANK_0, 0x1p-149));
}
END_TEST

TEST_SUITE(float_modes) {
    /* Check cannot catch a trap without its fork mode, which CUDA rules out. */
    const int modes = on_gpu() ? TRAPPING : MODE_COUNT;
    tcase_add_loop_test(tests, no_op_depends_on_the_mode, 0, modes);
    tcase_add_loop_test(tests, subnormals_survive, 0, modes);
}
