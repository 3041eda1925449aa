/* What the tests of the C API share. */
#pragma once

#include "command/calls/example.h"
#include "tests/support/support.h"

/* Takes the fields of a `request`. */
#define PREPARE(...) prepare_call(&test_target, &(request){__VA_ARGS__})

/* Poison, on the test's target. */
tensor *blank(sb_type type, shape of);
/* Another header for the same memory, to be changed. */
tensor *alias(const tensor *original);

/* The code is `expected`, and the last error holds `words`. */
void assert_error(sb_code code, sb_code expected, const char *words);
/* Every byte of its storage is still poison. */
void assert_untouched(const tensor *checked);
/* The context gives cuRAND's words on the test's device. */
void assert_usable(sb_context *context);

/* Fails the test where the call is refused. */
sb_plan *plan_of(prepared_call *prepared);
void assert_same_outputs(const prepared_call *got, const outcome *expected);

/* For loop tests over all ops. */
int count_ops(void);
/* An op's example on the test's target, with every flag on and every tensor that it can take. */
request full_example(int op_index, int64_t size);

bool has_derivative(const sb_op *op);
/* A small example that saves what a backward pass needs, or NULL for an op without derivatives. */
prepared_call *differentiable_example(int op_index);

/* Scratch memory. */
char *path_of_fixture(const char *name);
