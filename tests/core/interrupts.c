/* sb_call.interrupt ends a long call of any op, and changes nothing while it says no. */
#include "core.h"

#include <string.h>

/* An example of some millions of elements. */
static request long_example(int op_index) {
    const sb_op *op = sb_get_op(test_target.context, (size_t)op_index);
    /* These have no batch, and grow by an axis. */
    static const struct {
        const char *name;
        int64_t extent;
    } whole[] = {{"batch_norm", 1 << 19},
                 {"batch_norm_backward", 1 << 19},
                 {"choice_table", 9 << 18},
                 {"gather", 9 << 18},
                 {"layer_norm_weight_backward", 1 << 18},
                 {"permutation", 9 << 18},
                 {"scatter_add", 9 << 18},
                 {"sum", 9 << 18},
                 {"sum_backward", 9 << 18}};
    for (size_t i = 0; i < COUNT(whole); i++) {
        if (strcmp(op->name, whole[i].name) == 0) {
            const recipe from = recipe_of(op, op->default_type, 0, SHAPE(1), whole[i].extent);
            return make_example(&from);
        }
    }
    return full_example(op_index, (op->form == SB_FORM_TERMS ? 20 : 1) * (INT64_C(9) << 18));
}

enum { SAMPLE = 7 }; /* one op in so many */

typedef struct {
    int asks, last;
} script;

static int answer(void *data) {
    script *host = data;
    return ++host->asks == host->last;
}

static sb_code run_asking(prepared_call *prepared, script *host) {
    prepared->call.interrupt = answer;
    prepared->call.interrupt_data = host;
    return run_prepared(&test_target, prepared).code;
}

START_TEST(every_op_can_be_interrupted) {
    if (strcmp(sb_get_op(test_target.context, (size_t)_i)->name, "labor_sample") == 0) {
        return; /* its example's graph stays small */
    }
    const request asked = long_example(_i);
    prepared_call *prepared = prepare_call(&test_target, &asked);
    script host = {0, 1};
    ck_assert_int_eq(sb_set_threads(test_target.context, 1), SB_OK);
    assert_error(run_asking(prepared, &host), SB_INTERRUPTED, "interrupted by the host");
    ck_assert_int_eq(host.asks, 1);
    assert_usable(test_target.context);
}
END_TEST

START_TEST(asking_changes_no_bit) {
    const request asked = long_example(_i * SAMPLE);
    const outcome expected = run_accepted(&asked);
    prepared_call *prepared = prepare_call(&test_target, &asked);
    script host = {0, -1};
    ck_assert_int_eq(sb_set_threads(test_target.context, 1 + _i % 2), SB_OK);
    ck_assert_int_eq(run_asking(prepared, &host), SB_OK);
    assert_same_outputs(prepared, &expected);
}
END_TEST

TEST_SUITE(interrupts) {
    if (!on_gpu() && on_fast_target() && !quick) {
        tcase_add_loop_test(tests, every_op_can_be_interrupted, 0, count_ops());
        tcase_add_loop_test(tests, asking_changes_no_bit, 0, count_ops() / SAMPLE);
    }
}
