/* Any call of any op. Two builds must agree on whether it is valid, and on every bit. */
#include "command/calls/fatal.h"
#include "fuzz.h"
#include "odd_call.h"

static trial try_on(const target *on, const sb_op *op, byte_source in, uint8_t filler,
                    bool verbose) {
    const request asked = take_request(&in, op, HOST);
    return try_request(&in, on, &asked, filler, verbose);
}

static void compare(const sb_op *op, const trial *plain, const trial *fast) {
    for (int i = 0; i <= SB_MAX_OUTPUTS; i++) {
        const tensor *expected = plain->written[i], *got = fast->written[i];
        for (size_t byte = 0; expected && byte < expected->storage_size; byte++) {
            if (expected->storage[byte] != got->storage[byte]) {
                fatal("%s: the builds differ in tensor %d, at byte %zu", op->name, i, byte);
            }
        }
    }
}

bool fuzz_calls(const fuzz_rig *rig, byte_source *in) {
    const sb_op *op = sb_get_op(rig->plain.context, take_bytes(in, 1));
    if (!op) {
        return false;
    }
    const trial plain = try_on(&rig->plain, op, *in, 0, rig->verbose);
    const trial fast = try_on(&rig->fast, op, *in, UINT8_MAX, false);
    /* Workspaces, and the times at which an op asks about an interrupt, may differ. */
    const bool both_ran = plain.ran && fast.ran;
    if (both_ran && plain.code == SB_OK && fast.code == SB_OK) {
        compare(op, &plain, &fast);
    } else if (!both_ran && plain.code != fast.code && (plain.ran || plain.code) &&
               (fast.ran || fast.code)) {
        fatal("%s: one build returned %d and the other %d; %s", op->name, plain.code, fast.code,
              sb_last_error());
    }
    return both_ran;
}
