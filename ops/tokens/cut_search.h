/* The search for a long row's cut, without a sort: it narrows a window around the cut until that
 * holds few columns or one value. A backend's header defines SB_SEARCH to head a function, and:
 *
 *   logit_row   a row, with its sb_law as `law`
 *   histogram   an sb_amount for each bin
 *   sb_census survey(logit_row *, const sb_window *, histogram *);
 *       fills the row's list if the columns fit, and else the histogram
 *   int find_bin(const histogram *, sb_goal, sb_amount *ahead);
 *       the bin that reaches the goal, and what the bins before it hold
 *   sb_prefix pick_listed(logit_row *, int count, sb_goal);
 *   int32_t find_tie(logit_row *, sb_scalar value, uint64_t skipped);
 *       the column that holds `value` after `skipped` others do */
#pragma once

#include "cut_window.h"

#include SB_BY_BACKEND("cpu/cut.h", "cuda/cut.cuh")

SB_SEARCH sb_prefix sb_pick_tied(logit_row *row, const sb_census *ties, sb_goal goal) {
    const uint64_t each = ties->total.weight / ties->total.count;
    const uint64_t kept = goal.weighted ? (goal.need - 1) / each + 1 : goal.need;
    sb_prefix prefix = {sb_cut_under(ties->high), kept * each};
    if (kept < ties->total.count) {
        prefix.cut.column = find_tie(row, ties->high, kept - 1);
    }
    return prefix;
}

/* The state of a search: the last window that it surveyed, and what it still needs from it. */
typedef struct {
    sb_window window;
    sb_census found;
    sb_goal goal;
    uint64_t weight_ahead;
} sb_search;

SB_SEARCH bool sb_is_narrow(const sb_census *found) {
    return found->total.count <= SB_LISTED || found->high <= found->low;
}

SB_SEARCH sb_prefix sb_descend(logit_row *row, sb_search search, const histogram *first_bins) {
    histogram bins;
    for (bool first = true; !sb_is_narrow(&search.found); first = false) {
        sb_amount ahead;
        const int bin = first ? find_bin(first_bins, search.goal, &ahead)
                              : find_bin(&bins, search.goal, &ahead);
        search.goal.need -= sb_measure(ahead, search.goal);
        search.weight_ahead += ahead.weight;
        search.window = sb_window_of_bin(&search.window, &search.found, bin);
        search.found = survey(row, &search.window, &bins);
    }
    sb_prefix prefix = search.found.total.count > SB_LISTED
                           ? sb_pick_tied(row, &search.found, search.goal)
                           : pick_listed(row, (int)search.found.total.count, search.goal);
    prefix.weight += search.weight_ahead;
    return prefix;
}

/* `low` is -SB_LARGEST, or any value that at least top_k of the row's logits reach. */
SB_SEARCH sb_place sb_find_cut(logit_row *row, sb_scalar low) {
    histogram bins;
    const sb_window window = sb_first_window(&row->law, low);
    const sb_census found = survey(row, &window, &bins);
    sb_search search = {window, found, {false, (uint64_t)row->law.count}, 0};
    sb_prefix prefix = {sb_cut_under(low), found.total.weight};
    /* First top_k, then top_p. This is a loop so that a GPU inlines sb_descend only once. */
    const bool counts = search.goal.need > 0 && search.goal.need < found.total.count;
    for (int quota = !counts; quota <= (int)sb_weighs(&row->law); quota++) {
        if (quota > 0) {
            search.goal = sb_share_goal(&row->law, prefix.weight);
        }
        prefix = sb_descend(row, search, &bins);
    }
    return prefix.cut;
}
