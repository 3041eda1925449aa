/* The first phase of every op over sharded classes. */
#include "../schedule.h"

PHASE void find_peak(phase_row *row) {
    shard own;
    if (!sb_any(open_row(row, &own).valid)) {
        refuse(row);
        return;
    }
    sb_real peaks = sb_splat(-SB_INFINITY);
    for (int first = warp_start(); first < own.logits.count; first += WARPS * GROUP) {
        sb_real values[REGISTERS], top = sb_splat(-SB_INFINITY);
        read_own(own.logits, first, values);
        for (int i = 0; i < REGISTERS; i++) {
            top = sb_max(sb_min(values[i], sb_splat(SB_INFINITY)), top); /* NaN becomes +inf */
        }
        peaks = sb_max(top, peaks);
    }
    const sb_scalar peak = team_peak(peaks) + 0;
    if (member() == 0) {
        write_real(row, 0, 0, 0, 0, peak);
    }
}

static const named_place places[] = {{0, "logits"}};

DEFINE_PHASE(shard_peak, TEAM_PER_ROW, find_peak, places);
