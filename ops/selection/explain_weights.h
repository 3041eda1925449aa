/* Why weights, or their table, give nothing to draw. */
#pragma once

#include <inttypes.h>
#include <math.h>
#include <samebits/inquiry.h>
#include <string.h>

/* A table's second half has each weight as the two halves of a float64. */
static inline double weight_in_table(sb_inquiry *inquiry, int slot, int64_t item) {
    const int64_t entry = inquiry->entries[slot] / 2 + 2 * item;
    const double low = inquiry->read(inquiry, slot, entry);
    const double high = inquiry->read(inquiry, slot, entry + 1);
    double weight = NAN;
    if (!isnan(low + high)) {
        const int32_t halves[2] = {(int32_t)low, (int32_t)high};
        memcpy(&weight, halves, sizeof weight);
    }
    return weight;
}

static inline bool explain_weights(sb_inquiry *inquiry, int slot, bool replaces) {
    const bool is_table = inquiry->job->inner[slot].rank > 1;
    const int64_t items = inquiry->entries[slot] / (is_table ? 4 : 1);
    int64_t above = 0;
    for (int64_t item = 0; item < items; item++) {
        const double weight =
            is_table ? weight_in_table(inquiry, slot, item) : inquiry->read(inquiry, slot, item);
        if (!(weight >= 0 && weight < HUGE_VAL)) {
            /* The domain names a bad one among plain weights. */
            return is_table && inquiry->blame(inquiry, SB_NO_SLOT, 0,
                                              "weights is the table of bad weights; needs finite "
                                              "ones >= 0, and one above 0");
        }
        above += weight > 0;
    }
    if (items > 0 && above == 0) {
        return inquiry->blame(inquiry, SB_NO_SLOT, 0, "weights are all 0; needs one above 0");
    }
    if (items > 0 && !replaces && above < inquiry->job->full_count) {
        return inquiry->blame(inquiry, SB_NO_SLOT, 0,
                              "weights has %" PRId64
                              " above zero; needs one for each draw without replacement",
                              above);
    }
    return is_table && inquiry->blame(inquiry, SB_NO_SLOT, 0, "needs %s%s", inquiry->job->op->needs,
                                      inquiry->job->shift ? "; " SB_ORIGIN_NEED : "");
}
