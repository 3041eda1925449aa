/* Any call of any op. Two targets must agree on whether it is valid, and on every bit. */
#include <inttypes.h>
#include <stdio.h>

#include "fuzz.h"
#include "odd_call.h"

#define REPORT(format, ...) (fprintf(stderr, "%s, %s: " format "\n", op->name, pass, __VA_ARGS__))

static passes try_on(const target *on, const sb_op *op, byte_source in, uint8_t filler,
                     bool verbose) {
    const request asked = take_request(&in, on->context, op);
    return try_request(&in, on, &asked, filler, verbose);
}

static bool bits_differ(const sb_op *op, const char *pass, const trial *plain, const trial *fast) {
    for (int i = 0; i < plain->tensors.written; i++) {
        const tensor *expected = plain->tensors.items[i], *got = fast->tensors.items[i];
        const int64_t count = (int64_t)expected->storage_size / sb_type_size(expected->type);
        for (int64_t place = 0; place < count; place++) {
            const uint64_t right = load_element(expected->type, expected->storage, place),
                           found = load_element(expected->type, got->storage, place);
            if (found != right) {
                return REPORT("place %" PRId64 " of tensor %d has %#" PRIx64 ", not %#" PRIx64,
                              place, i, found, right);
            }
        }
    }
    return false;
}

/* Workspaces, and the times at which an op asks about an interrupt, may differ. */
static bool differ(const sb_op *op, const char *pass, const trial *plain, const trial *fast) {
    if (!plain->ran || !fast->ran) {
        return plain->code != fast->code && (plain->ran || plain->code) &&
               (fast->ran || fast->code) &&
               REPORT("returned %d, not %d; %s", fast->code, plain->code, sb_last_error());
    }
    if (plain->code != SB_OK || fast->code != SB_OK) {
        return false;
    }
    if (plain->flagged != fast->flagged) {
        return REPORT("its check %s", fast->flagged ? "failed alone" : "missed a bad value");
    }
    if (plain->cause && strcmp(plain->cause, fast->cause) != 0) {
        return REPORT("said \"%s\", not \"%s\"", fast->cause, plain->cause);
    }
    return bits_differ(op, pass, plain, fast);
}

verdict fuzz_calls(const fuzz_rig *rig, byte_source *in) {
    const sb_op *op = sb_get_op(rig->plain.context, take_bytes(in, 1));
    if (!op) {
        return REFUSED;
    }
    const passes plain = try_on(&rig->plain, op, *in, 0, rig->verbose);
    /* Nothing would interrupt a GPU, and the work may have no end. */
    if (plain.forward.code == SB_INTERRUPTED && rig->fast.device.device_type != kDLCPU) {
        return REFUSED;
    }
    const passes fast = try_on(&rig->fast, op, *in, UINT8_MAX, false);
    if (differ(op, "forward", &plain.forward, &fast.forward) ||
        differ(op, "backward", &plain.backward, &fast.backward)) {
        return DIFFERENT;
    }
    return fast.backward.ran ? RAN_BACKWARD : fast.forward.ran ? ACCEPTED : REFUSED;
}
