/* sb_run_backward, and the vetting of a descriptor's backward calls. */
#include <samebits/descriptor.h>

#include "core.h"

/* Runs the forward call, and then the backward pass with a workspace of the size that it names. */
static sb_code pull_back(prepared_call *forward, const tensor *grad, const char *param,
                         tensor *gradient) {
    ck_assert_int_eq(run_prepared(&test_target, forward).code, SB_OK);
    const sb_value grads[SB_MAX_OUTPUTS] = {VALUE(grad)};
    sb_call call = forward->call;
    const sb_code code = sb_run_backward(test_target.context, forward->op, &call, grads, param,
                                         &gradient->dl, &call.workspace_size);
    if (code != SB_OK) {
        return code;
    }
    call.workspace = blank(SB_INT64, SHAPE((int64_t)call.workspace_size / 8 + 1))->dl.data;
    return sb_run_backward(test_target.context, forward->op, &call, grads, param, &gradient->dl,
                           NULL);
}

START_TEST(dropouts_gradient_has_its_mask) {
    const tensor *x = TENSOR(SB_BFLOAT16, SHAPE(8), 1, 2, 3, 4, 5, 6, 7, 8);
    tensor *gradient = blank(SB_BFLOAT16, SHAPE(8));
    prepared_call *forward = PREPARE("dropout", {ARG("x", x), ARG("p", 0.5)}, .key = KEY(1));
    ck_assert_int_eq(pull_back(forward, x, "x", gradient), SB_OK);
    assert_same_bits(gradient, forward->outputs[0]);
}
END_TEST

/* A draw is mean + std z, so with a mean of 0 and a std of 1 it is its own derivative for std. */
START_TEST(a_broadcast_parameter_gets_the_sum) {
    const sb_type type = (sb_type)_i;
    const tensor *mean = TENSOR(type, SHAPE(3), 0, 0, 0), *std = TENSOR(type, SHAPE(2, 1), 1, 1);
    const tensor *grad = TENSOR(SB_FLOAT32, SHAPE(2, 2, 3), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
    prepared_call *forward = PREPARE("normal", {ARG("mean", mean), ARG("std", std)}, .key = KEY(1),
                                     .shape = SHAPE(2, 2, 3), .dtype = DTYPE(SB_FLOAT32));
    tensor *for_mean = blank(type, SHAPE(3)), *for_std = blank(type, SHAPE(2, 1));
    ck_assert_int_eq(pull_back(forward, grad, "mean", for_mean), SB_OK);
    assert_same_bits(for_mean, TENSOR(type, SHAPE(3), 22, 26, 30));
    ck_assert_int_eq(pull_back(forward, grad, "std", for_std), SB_OK);
    const double *z = download_doubles(forward->outputs[0]), *found = download_doubles(for_std);
    double expected[2] = {0};
    for (int i = 0; i < 12; i++) {
        expected[i / 3 % 2] += (i + 1) * z[i];
    }
    for (int i = 0; i < 2; i++) {
        ck_assert_double_eq_tol(found[i], expected[i],
                                type < SB_FLOAT32 ? fabs(expected[i]) / 128 : 1e-4);
    }
}
END_TEST

START_TEST(each_item_of_choice_gets_its_draws_gradients) {
    const tensor *source = TENSOR(SB_FLOAT32, SHAPE(3, 1), 0, 1, 2);
    const tensor *grad = TENSOR(SB_FLOAT32, SHAPE(5, 1), 1, 2, 4, 8, 16);
    prepared_call *forward =
        PREPARE("choice", {ARG("source", source)}, .shape = SHAPE(5), .key = KEY(2));
    tensor *gradient = blank(SB_FLOAT32, SHAPE(3, 1));
    ck_assert_int_eq(pull_back(forward, grad, "source", gradient), SB_OK);
    double expected[3] = {0};
    for (int i = 0; i < 5; i++) {
        expected[(int)download_doubles(forward->outputs[0])[i]] += 1 << i;
    }
    assert_same_bits(gradient, tensor_of_doubles(SB_FLOAT32, SHAPE(3, 1), expected));
}
END_TEST

/* The mean of (x - 1)^2 over two elements has the gradient x - 1. */
START_TEST(a_loss_needs_its_saved_outputs) {
    const tensor *x = TENSOR(SB_FLOAT32, SHAPE(2), 3, -4), *one = TENSOR(SB_FLOAT32, RANK_0, 1);
    tensor *gradient = blank(SB_FLOAT32, SHAPE(2));
    assert_error(pull_back(PREPARE("squared_loss", {ARG("pred", x), ARG("target", one)}), one,
                           "pred", gradient),
                 SB_BAD_VALUE, "needs the output batch_stats");
    prepared_call *forward =
        PREPARE("squared_loss", {ARG("pred", x), ARG("target", one)}, .saves = true);
    ck_assert_int_eq(pull_back(forward, one, "pred", gradient), SB_OK);
    assert_same_bits(gradient, TENSOR(SB_FLOAT32, SHAPE(2), 2, -5));
    tensor *for_target = blank(SB_FLOAT32, RANK_0);
    ck_assert_int_eq(pull_back(forward, one, "target", for_target), SB_OK);
    assert_same_bits(for_target, TENSOR(SB_FLOAT32, RANK_0, 3));
}
END_TEST

/* Every call that a built-in descriptor names is valid. */
START_TEST(each_backward_pass_runs) {
    prepared_call *forward = differentiable_example(_i);
    for (int i = 0; forward && forward->op->params[i]; i++) {
        const sb_op *op = forward->op;
        const tensor *given = tensor_in(forward->args[i]);
        if (given && op->params[i]->backward) {
            tensor *gradient = copy_tensor(LAYOUT_DENSE, test_target.device, given);
            ck_assert_msg(pull_back(forward, forward->outputs[0], op->params[i]->name, gradient) ==
                              SB_OK,
                          "%s", sb_last_error());
        }
    }
}
END_TEST

START_TEST(what_cannot_be_done_is_refused) {
    const tensor *x = TENSOR(SB_FLOAT32, SHAPE(2), 0.25, 0.5),
                 *one = TENSOR(SB_FLOAT32, SHAPE(1), 1);
    tensor *gradient = blank(SB_FLOAT32, SHAPE(2));
    prepared_call *forward = PREPARE("dropout", {ARG("x", x), ARG("p", x)});
    assert_error(pull_back(forward, x, "p", gradient), SB_NOT_FOUND, "no derivative for p");
    assert_error(pull_back(forward, x, "y", gradient), SB_NOT_FOUND, "no derivative for y");
    assert_error(pull_back(forward, one, "x", gradient), SB_BAD_VALUE, "shapes of the outputs");
    assert_error(pull_back(forward, NULL, "x", gradient), SB_BAD_VALUE, "shapes of the outputs");
    assert_error(pull_back(forward, x, "x", blank(SB_FLOAT32, SHAPE(3))), SB_BAD_VALUE, "tensor x");
    prepared_call *normal = PREPARE("normal", {ARG("std", x)});
    normal->call.workspace = gradient->dl.data;
    normal->call.workspace_size = 1;
    const sb_value grad = VALUE(x);
    assert_error(sb_run_backward(test_target.context, normal->op, &normal->call, &grad, "std",
                                 &gradient->dl, NULL),
                 SB_BAD_VALUE, "needs a workspace");
    assert_untouched(gradient);
}
END_TEST

static const sb_binding endless[];
static const sb_backward circle = {sizeof circle, SB_SELF, endless};
static const sb_binding endless[] = {SB_RESULT("x", &circle), {NULL}};

static const struct {
    const sb_backward *call;
    const char *named;
} faults[] = {{SB_BACKWARD("no_op", SB_GRAD("x")), "no_op"},
              {SB_BACKWARD(SB_SELF, SB_GRAD("no_param")), "no_param"},
              {SB_BACKWARD(SB_SELF, SB_GRAD_AT("x", "no_output")), "no_output"},
              {SB_BACKWARD("dropout", SB_SAVED("p", "no_value")), "no_value"},
              {SB_BACKWARD(SB_SELF, SB_RESULT("x", SB_BACKWARD_WITH("no_inner"))), "no_inner"},
              {SB_BACKWARD_WITH(SB_SELF, .unless = "no_flag"), "no_flag"},
              {SB_BACKWARD_WITH(SB_SELF, .output = 1), "an output past the last"},
              {&circle, "nested too deeply"}};

START_TEST(every_name_in_a_backward_call_must_exist) {
    const sb_op op = {sizeof op,
                      "mine",
                      1,
                      "Mine.",
                      SB_FLOAT_SAMPLER,
                      .params = SB_PARAMS(SB_PARAM("x", "A number.", .backward = faults[_i].call))};
    assert_error(sb_register_op(test_target.context, &op), SB_BAD_VALUE, faults[_i].named);
    const sb_op *found = NULL;
    ck_assert_int_eq(sb_find_op(test_target.context, "mine", 1, &found), SB_NOT_FOUND);
}
END_TEST

TEST_SUITE(backward) {
    tcase_add_test(tests, dropouts_gradient_has_its_mask);
    tcase_add_loop_test(tests, a_broadcast_parameter_gets_the_sum, SB_FLOAT16, SB_FLOAT64 + 1);
    tcase_add_test(tests, each_item_of_choice_gets_its_draws_gradients);
    tcase_add_test(tests, a_loss_needs_its_saved_outputs);
    tcase_add_loop_test(tests, each_backward_pass_runs, 0, count_ops());
    tcase_add_test(tests, what_cannot_be_done_is_refused);
    tcase_add_loop_test(tests, every_name_in_a_backward_call_must_exist, 0, COUNT(faults));
}
