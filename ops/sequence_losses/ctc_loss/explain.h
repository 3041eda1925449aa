/* Why a sequence is bad, once its lengths and its blank are known to be no less than 0. */
#pragma once

#include <inttypes.h>
#include <math.h>
#include <samebits/inquiry.h>

/* The first of the logits that spoil one of the first `frames`, or -1. */
static inline int64_t find_bad_logit(sb_inquiry *inquiry, int slot, int64_t frames,
                                     int64_t classes) {
    for (int64_t first = 0; first < frames * classes; first += classes) {
        bool has_finite = false;
        for (int64_t entry = first; entry < first + classes; entry++) {
            const double logit = inquiry->read(inquiry, slot, entry);
            if (!(logit < HUGE_VAL)) {
                return entry;
            }
            has_finite |= isfinite(logit);
        }
        if (!has_finite) {
            return first;
        }
    }
    return -1;
}

/* The logits are the first argument; the labels, both lengths and the blank follow. */
static inline bool explain_sequence(sb_inquiry *inquiry) {
    enum { LOGITS_SLOT = SB_SLOT_ARGS, LABELS_SLOT, NUMBERS_SLOT };
    enum { FRAME_COUNT, LABEL_COUNT, BLANK_CLASS, NUMBERS };
    static const char *const meanings[NUMBERS] = {"the frames of logits", "the last axis of labels",
                                                  "the last class of logits"};
    const sb_inner *inner = inquiry->job->inner;
    const int64_t classes = inner[LOGITS_SLOT].extents[1];
    const int64_t limits[NUMBERS] = {inner[LOGITS_SLOT].extents[0], inner[LABELS_SLOT].extents[0],
                                     classes - 1};
    int64_t numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++) {
        const double number = inquiry->read(inquiry, NUMBERS_SLOT + i, 0);
        if (!(number <= (double)limits[i])) {
            return inquiry->blame(inquiry, NUMBERS_SLOT + i, 0, "at most %" PRId64 ", %s",
                                  limits[i], meanings[i]);
        }
        numbers[i] = (int64_t)number;
    }
    for (int64_t entry = 0; entry < numbers[LABEL_COUNT]; entry++) {
        const double label = inquiry->read(inquiry, LABELS_SLOT, entry);
        if (label < 0 || label >= (double)classes || label == (double)numbers[BLANK_CLASS]) {
            return inquiry->blame(inquiry, LABELS_SLOT, entry,
                                  "a class in [0, %" PRId64 ") other than the blank, %" PRId64,
                                  classes, numbers[BLANK_CLASS]);
        }
    }
    const int64_t frames = inquiry->entries[LOGITS_SLOT] > 0 ? numbers[FRAME_COUNT] : 0;
    const int64_t entry = find_bad_logit(inquiry, LOGITS_SLOT, frames, classes);
    return entry >= 0 && inquiry->blame(inquiry, LOGITS_SLOT, entry,
                                        "frames with a finite logit and no NaN or +inf");
}
