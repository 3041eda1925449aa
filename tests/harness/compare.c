/* Runs a case on the test's target, and says where it first differs. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "harness.h"

typedef struct {
    char text[512];
} description;

static description describe(const recipe *from, const char *what) {
    char space[64] = "";
    for (int axis = 0; axis < from->space.rank; axis++) {
        (void)snprintf(space + strlen(space), sizeof space - strlen(space), "%s%" PRId64,
                       axis ? ", " : "", from->space.extents[axis]);
    }
    description made;
    (void)snprintf(made.text, sizeof made.text,
                   "%s on %s, %s, %s (space [%s], %" PRId64
                   " columns, set %u, options %u, tensors %#x, seed %" PRIu64 ")",
                   from->op->name, test_target.name, sb_describe_type(from->type)->name, what,
                   space, from->columns, from->set, from->options, from->tensors, from->seed);
    return made;
}

uint64_t bad_bits(sb_type type) {
    const uint64_t ones = UINT64_MAX >> (64 - 8 * sb_type_size(type));
    return type == SB_BOOL ? 0 : sb_type_in(type, SB_FLOAT_TYPES) ? ones >> 1 : ones;
}

/* An op that copies elements keeps their NaNs as they are. */
static bool makes_its_nans(const sb_op *op) {
    return !op->params[0] || !is_copied(op->params[0]);
}

static void compare_output(const char *run, const sb_op *op, int output, const tensor *expected,
                           const tensor *got) {
    const sb_type type = expected->type;
    ck_assert_msg(got && got->type == type && got->count == expected->count,
                  "%s: output %d has the wrong type or size", run, output);
    const void *wanted = download(expected), *found = download(got);
    const uint64_t bad = bad_bits(type);
    /* Without its sign, a NaN's bits lie above infinity's. */
    const uint64_t infinity = sb_type_in(type, SB_FLOAT_TYPES) && makes_its_nans(op)
                                  ? encode_element(type, __builtin_inf())
                                  : UINT64_MAX;
    for (int64_t i = 0; i < got->count; i++) {
        const uint64_t bits = load_element(type, found, i);
        const uint64_t right =
            (bits & bad) > infinity && bits != bad ? bad : load_element(type, wanted, i);
        if (bits != right) {
            ck_abort_msg("%s: output %d differs at %" PRId64 ": %#" PRIx64 ", not %#" PRIx64, run,
                         output, i, bits, right);
        }
    }
    ck_assert_msg(guards_are_intact(got), "%s: wrote outside output %d", run, output);
}

void expect_from(const test_case *wanted, const request *placed, const char *format, ...) {
    char what[192];
    va_list args;
    va_start(args, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    (void)vsnprintf(what, sizeof what, format, args);
    va_end(args);
    const description run = describe(&wanted->from, what);

    const size_t mark = scratch_mark();
    const outcome *expected = &wanted->expected, got = run_request(&test_target, placed);
    ck_assert_msg(got.code == SB_OK, "%s: %s", run.text, sb_last_error());
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        if (expected->outputs[i]) {
            compare_output(run.text, wanted->from.op, i, expected->outputs[i], got.outputs[i]);
        }
    }
    ck_assert_msg(placed->without_status || (got.bad_count == expected->bad_count &&
                                             got.first_bad == expected->first_bad),
                  "%s: flags %" PRId64 " from %" PRId64 ", not %" PRId64 " from %" PRId64, run.text,
                  got.bad_count, got.first_bad, expected->bad_count, expected->first_bad);
    release_scratch(mark);
}

void expect_in(layout order, const test_case *wanted, const char *what) {
    const size_t mark = scratch_mark();
    const request placed = move_request(order, test_target.device, &wanted->asked);
    expect_from(wanted, &placed, "%s, all tensors %s", what, name_of_layout(order));
    release_scratch(mark);
}
