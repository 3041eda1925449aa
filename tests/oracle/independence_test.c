/* One key gives independent draws to any two samplers, and so do keys that differ in one bit. */
#include "expect.h"
#include "keys.h"

enum { DRAWS = 1 << 13 };

/* NULL for an op that is no sampler, or that needs an argument. */
static const double *default_draws(const sb_op *op, sb_key key) {
    bool plain = op->form == SB_FORM_ELEMENTS && (op->flags & SB_OP_KEYED);
    for (const sb_param *const *param = op->params; *param; param++) {
        plain &= !((*param)->flags & SB_PARAM_REQUIRED);
    }
    return plain ? RESULTS(op->name, .version = op->version, .key = key, .shape = SHAPE(DRAWS))
                 : NULL;
}

START_TEST(ops_with_one_key_are_independent) {
    const sb_op *first, *second;
    int pairs = 0;
    for (size_t i = 0; (first = sb_get_op(test_target.context, i)); i++) {
        const double *draws = default_draws(first, KEY(1));
        for (size_t j = i + 1; draws && (second = sb_get_op(test_target.context, j)); j++) {
            const double *others = default_draws(second, KEY(1));
            if (others && strcmp(first->name, second->name) != 0) {
                ck_assert_msg(independence_p(draws, others, DRAWS) > SIGNIFICANCE,
                              "%s and %s are dependent", first->name, second->name);
                pairs++;
            }
        }
    }
    ck_assert_int_gt(pairs, 0);
}
END_TEST

START_TEST(every_bit_of_a_key_counts) {
    const double *draws = RESULTS("uniform", .shape = SHAPE(DRAWS));
    for (int bit = 0; bit < 128; bit++) {
        const double *others =
            RESULTS("uniform", .key = flip_key_bit(KEY(0), bit), .shape = SHAPE(DRAWS));
        expect_likely(independence_p(draws, others, DRAWS), "keys one bit apart");
    }
}
END_TEST

TEST_SUITE(independence) {
    tcase_add_test(tests, ops_with_one_key_are_independent);
    tcase_add_test(tests, every_bit_of_a_key_counts);
}
