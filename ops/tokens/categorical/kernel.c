/* A draw from the filtered law, by inversion, and its log-probability. */
#include "../filters.h"
#include "params.h"

#define SB_OP "categorical"
#define SB_DRAWS 1
enum { NO_LOGPROB, FILTERED_LOGPROB, RAW_LOGPROB };

SB_INLINE bool rescore(const sb_args *args, setup *row) {
    const setup plain_softmax = {sb_const(1), sb_const(0)};
    const bool raw = sb_option(args, LOGPROB) == RAW_LOGPROB;
    if (raw) {
        *row = plain_softmax;
    }
    return raw;
}

SB_INLINE sb_real score(const setup *row, sb_real gap, sb_real excess) {
    return 0 - sb_fma(gap, row->coldness, sb_log1p(excess));
}

#include "../schedule.h"
