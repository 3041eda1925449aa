/* Numbers from an op's author that the registry would otherwise convert or index with. */
#include <samebits/descriptor.h>

#include "core.h"

START_TEST(an_integer_default_must_fit) {
    const sb_param *const params[] = {
        SB_PARAM("flag", "A flag.", SB_ROLE_FLAG, .default_value = (double)NAN),
        SB_PARAM("n", "A number.", .precision = SB_PRECISION_INT64, .default_value = 0x1p63)};
    const sb_op op = {sizeof op, "mine",           1,
                      "Mine.",   SB_FLOAT_SAMPLER, .params = SB_PARAMS(params[_i])};
    assert_error(sb_register_op(test_target.context, &op), SB_BAD_VALUE,
                 "mine: parameter 0 has a default that no int64 holds");
}
END_TEST

static const sb_problem_output rulings[] = {{SB_FLOAT32, -1},
                                            {SB_FLOAT32, SB_MAX_RANK + 1},
                                            {SB_FLOAT32, 1, {{0, 0}}},
                                            {SB_FLOAT32, 1, {{-1, -5}}},
                                            {SB_TYPE_COUNT + 1, 0}};
static int ruling;

static const char *rule_badly(sb_shaping *call) {
    call->outputs[0] = rulings[ruling];
    return NULL;
}

START_TEST(a_shape_rule_must_make_sense) {
    ruling = _i;
    const sb_op op = {sizeof op,
                      "mine",
                      1,
                      "Mine.",
                      SB_FORM_SHAPED,
                      .types = SB_FLOAT_TYPES,
                      .default_type = SB_FLOAT32,
                      .params = (const sb_param *const[]){NULL},
                      .outputs = SB_OUTPUTS(SB_OUTPUT("out", "*", SB_OUTPUT_TYPED)),
                      .rule = rule_badly};
    sb_output_spec spec = {sizeof spec};
    assert_error(sb_infer(&op, &(sb_call){sizeof(sb_call)}, 0, &spec), SB_PLUGIN_ERROR,
                 "mine: its rule gives out ");
}
END_TEST

static const char *const bad_axes[] = {"a,",
                                       ",a",
                                       "a b",
                                       "A",
                                       "a+",
                                       "a?,b",
                                       "...,...",
                                       "..",
                                       "99999999999",
                                       "a_name_of_sixteen",
                                       "a,b,c,d,e,f,g,h,i"};

START_TEST(axes_must_follow_the_grammar) {
    const sb_op op = {
        sizeof op,
        "mine",
        1,
        "Mine.",
        SB_FORM_SHAPED,
        .types = SB_FLOAT_TYPES,
        .default_type = SB_FLOAT32,
        .params = SB_PARAMS(SB_PARAM("x", "A tensor.", SB_ROLE_TENSOR, .axes = bad_axes[_i])),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out"))};
    assert_error(sb_register_op(test_target.context, &op), SB_BAD_VALUE,
                 "mine: parameter 0 has axes that break the grammar");
}
END_TEST

START_TEST(flags_must_be_known) {
    enum { LATER_FLAG = 1 << 30 };
    sb_op op = {sizeof op,
                "mine",
                1,
                "Mine.",
                SB_FLOAT_SAMPLER,
                .params = SB_PARAMS(SB_PARAM("x", "A number.", .flags = LATER_FLAG))};
    assert_error(sb_register_op(test_target.context, &op), SB_BAD_VALUE, "precision or flag");
    op.flags |= LATER_FLAG;
    assert_error(sb_register_op(test_target.context, &op), SB_BAD_VALUE, "a known form and flags");
}
END_TEST

TEST_SUITE(vetting) {
    tcase_add_test(tests, flags_must_be_known);
    tcase_add_loop_test(tests, axes_must_follow_the_grammar, 0, COUNT(bad_axes));
    tcase_add_loop_test(tests, an_integer_default_must_fit, 0, 2);
    tcase_add_loop_test(tests, a_shape_rule_must_make_sense, 0, COUNT(rulings));
}
