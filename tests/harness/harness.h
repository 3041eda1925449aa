/* The harness holds every op, on the test's target, to the bits of the scalar build's dense run on
 * one thread. It knows ops by their descriptors alone, and has a suite for each. */
#pragma once

#include "command/calls/example.h"
#include "tests/support/support.h"

typedef struct op_check {
    const TTest *const *test;
    bool (*applies)(const sb_op *op); /* NULL: to all */
} op_check;

/* Heads a function that is called with each `op` that the check applies to and each `type`. */
#define OP_CHECK(name, applies)                                                                    \
    static void name##_for(const sb_op *op, sb_type type);                                         \
    START_TEST(name) {                                                                             \
        check_each_type(sb_get_op(test_target.context, (size_t)_i), name##_for);                   \
    }                                                                                              \
    END_TEST                                                                                       \
    static const op_check check_##name = {&(name), applies};                                       \
    SB_LIST_ENTRY(op_checks, op_check, check_##name);                                              \
    static void name##_for(const sb_op *op, sb_type type)

/* The gradient of pointwise_kl_div does not depend on its prediction, so its backward op lets a NaN
 * there pass. */
static inline bool spares_nan(const sb_op *op, int param) {
    return param == 0 && strstr(op->name, "pointwise_kl_div") != NULL;
}

/* suites.c */
extern target reference;
void check_each_type(const sb_op *op, void (*check)(const sb_op *op, sb_type type));
/* The same sequence in every run of a check. */
int64_t random_below(int64_t limit);
/* Always true, but with --quick only now and then. */
bool sampled(void);

/* cases.c */
/* A call with its tensors on the host, and what it must give. */
typedef struct test_case {
    recipe from;
    request asked;
    outcome expected;
} test_case;

bool makes_elements(const sb_op *op);
bool works_on_rows(const sb_op *op);
/* Whether a recipe's space is rows: those of a row op or a joint one, or a shaped op's problems. */
bool has_rows(const sb_op *op);
/* Whether the first input gives the space, and a NaN in an input is a bad value. */
bool judges_inputs(const sb_op *op);
/* The position of the first parameter with a role, or -1. */
int find_role(const sb_op *op, sb_role role);
/* Any set, options and mix of scalars and tensors. */
recipe random_recipe(const sb_op *op, sb_type type, shape space, int64_t columns);
/* With every parameter a tensor. */
recipe tensor_recipe(const sb_op *op, sb_type type, shape space, int64_t columns);
/* Nothing is expected of the case until run_reference. */
test_case new_case(recipe from);
/* Does nothing where the op has no such parameter. */
void set_option(test_case *changed, sb_role role, int64_t option);
void run_reference(test_case *run);
/* A new case that has had run_reference, and in which that flagged nothing. */
test_case solved_case(recipe from);
/* NULL where the argument is no tensor. */
tensor *tensor_argument(const test_case *of, int param);
/* The call with dense copies of its tensors on the test's target. */
request on_target(const test_case *moved);

/* compare.c. The format and what follows describe the run, for a failure's message. */
/* The one NaN of a float type, all ones of an integer type, false. */
uint64_t bad_bits(sb_type type);
/* Runs a call on the test's target, and holds it to the case's outputs and status. */
void expect_from(const test_case *wanted, const request *placed, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The same for the case's own call, with all its tensors in one layout. */
void expect_in(layout order, const test_case *wanted, const char *what);
