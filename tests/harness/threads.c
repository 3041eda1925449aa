/* How the work is divided changes no bit, and no status. */
#include <math.h>

#include "harness.h"

static void run_backwards(void *calls, size_t count, sb_task *task, void *data) {
    ++*(int *)calls;
    while (count > 0) {
        task(data, --count);
    }
}

static void check_divisions(const test_case *wanted) {
    static const int32_t counts[] = {1, 2, 7, 64};
    const request placed = on_target(wanted);
    sb_context *context = test_target.context;
    for (size_t i = 0; i < COUNT(counts); i++) {
        ck_assert_int_eq(sb_set_threads(context, counts[i]), SB_OK);
        expect_from(wanted, &placed, "%d threads", counts[i]);
    }
    static int calls;
    calls = 0;
    ck_assert_int_eq(sb_set_parallel_for(context, run_backwards, &calls), SB_OK);
    expect_from(wanted, &placed, "the host's tasks, backwards");
    ck_assert_msg(calls > 0, "the case is too small to be divided");
    ck_assert_int_eq(sb_set_parallel_for(context, NULL, NULL), SB_OK);
    ck_assert_int_eq(sb_set_threads(context, 0), SB_OK);
}

/* One in the middle and one at the end, so that several tasks report. */
static void plant_nans(const test_case *into) {
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        const tensor *values = tensor_argument(into, i);
        if (values && into->from.op->params[i]->role == SB_ROLE_PARAMETER &&
            sb_type_in(values->type, SB_FLOAT_TYPES)) {
            const uint64_t nan = encode_element(values->type, (double)NAN);
            store_element(values->type, values->dl.data, values->count / 2, nan);
            store_element(values->type, values->dl.data, values->count - 1, nan);
        }
    }
}

static bool runs_on_threads(const sb_op *op) {
    (void)op;
    return !on_gpu();
}

OP_CHECK(thread_counts, runs_on_threads) {
    const bool is_step =
        op->form == SB_FORM_SHAPED && op->params[0]->role == SB_ROLE_INPUT && !op->params[0]->axes;
    const shape space = has_rows(op) && !is_step && !(op->form == SB_FORM_SHAPED && takes_shape(op))
                            ? SHAPE(2311)
                            : SHAPE(3, 23003);
    const bool single = !has_space(op) && !(op->flags & SB_OP_KEYED);
    test_case clean = new_case(random_recipe(op, type, space,
                                             single         ? 70001
                                             : has_rows(op) ? 9
                                                            : 1));
    set_option(&clean, SB_ROLE_REDUCTION, 1 + random_below(SB_REDUCE_MEAN_NONZERO));
    run_reference(&clean);
    check_divisions(&clean);
    if (type == op->default_type) {
        test_case flawed = new_case(tensor_recipe(op, type, space, clean.from.columns));
        plant_nans(&flawed);
        run_reference(&flawed);
        check_divisions(&flawed);
    }
}
