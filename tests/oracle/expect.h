/* Assertions that the tests of many ops share. */
#pragma once

#include "formats.h"
#include "lanes/target.h"
#include "statistics.h"
#include "streams.h"
#include "tests/support/support.h"

/* Runs a test once for each float type, which it reads as FLOAT_TYPE. */
#define add_float_test(tests, test) tcase_add_loop_test(tests, test, SB_FLOAT16, SB_FLOAT64 + 1)
#define FLOAT_TYPE ((sb_type)_i)

/* The results of a call that must flag nothing, in row-major order. */
#define RESULTS(...) download_doubles(RUN(__VA_ARGS__))

/* The width of the words that an op draws for `type`, and the epsilon that it computes with. */
int word_bits(sb_type type);
double epsilon_of(sb_type type);

double *new_doubles(int64_t count);
/* The request with one more argument, or with another value for one that it has. */
request with_argument(request asked, argument given);

/* `found` must be what some number within `slack` of `exact` rounds to in `type`. */
void expect_near(sb_type type, double found, double exact, double slack, const char *what,
                 int64_t index);
/* Both are NaN, or they are equal and have one sign. */
void expect_same(double found, double exact, int64_t index);
void expect_within(const double *values, int count, double low, double high);
void expect_likely(double p, const char *what);
/* Draws near each other, as far apart as a register is wide, must be independent. */
void expect_independent_neighbours(const double *draws, int count);

/* The call must be refused, with a message that names the op and holds `words`. */
void expect_refused(request asked, const char *words);

enum { BAD_VALUE_ELEMENTS = 37 };

/* For an element-wise op: `bad` is refused as a scalar. Inside a tensor of `good` values, it makes
 * its own elements NaN (-1 in int64), is counted in the status, and changes no other element. */
void expect_bad_value(request asked, const char *parameter, double good, double bad);
