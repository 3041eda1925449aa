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

static const struct {
    sb_extent extent;
    sb_problem_output given;
} rulings[] = {{SB_EXTENT_LOSS, {true, SB_FLOAT32, 1}},
               {SB_EXTENT_ELEMENTS, {true, SB_FLOAT32, -1}},
               {SB_EXTENT_ELEMENTS, {true, SB_FLOAT32, SB_MAX_RANK + 1}},
               {SB_EXTENT_TYPED, {true, SB_TYPE_COUNT + 1, 0}}};
static int ruling;

static const char *rule_badly(sb_shaping *call) {
    call->outputs[0] = rulings[ruling].given;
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
                      .outputs = SB_OUTPUTS(SB_OUTPUT("out", rulings[_i].extent)),
                      .shapes = rule_badly};
    sb_output_spec spec = {sizeof spec};
    assert_error(sb_infer(&op, &(sb_call){sizeof(sb_call)}, 0, &spec), SB_PLUGIN_ERROR,
                 "mine: its shape rule gives out ");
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
    tcase_add_loop_test(tests, an_integer_default_must_fit, 0, 2);
    tcase_add_loop_test(tests, a_shape_rule_must_make_sense, 0, COUNT(rulings));
}
