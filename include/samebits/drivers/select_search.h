/* The search for a long row's cut, without a sort: it narrows a window around the cut until that
 * holds few columns or one value. A backend first defines SB_SEARCH to head a function, and:
 *
 *   line        a row, with its sb_law as `law`
 *   histogram   an sb_amount for each bin
 *   sb_census survey(line *, const sb_window *, histogram *);
 *       fills the line's list if the columns fit, and else the histogram
 *   int find_bin(const histogram *, sb_goal, sb_amount *ahead);
 *       the bin that reaches the goal, and what the bins before it hold
 *   sb_prefix pick_listed(line *, int count, sb_goal);
 *   int32_t find_tie(line *, sb_scalar value, uint64_t skipped);
 *       the column that holds `value` after `skipped` others do */
#ifndef SAMEBITS_DRIVERS_SELECT_SEARCH_H
#define SAMEBITS_DRIVERS_SELECT_SEARCH_H

SB_SEARCH sb_prefix sb_pick_tied(line *row, const sb_census *ties, sb_goal goal) {
    const uint64_t each = ties->total.weight / ties->total.count;
    const uint64_t kept = goal.weighted ? (goal.need - 1) / each + 1 : goal.need;
    sb_prefix prefix = {sb_cut_under(ties->high), kept * each};
    if (kept < ties->total.count) {
        prefix.cut.column = find_tie(row, ties->high, kept - 1);
    }
    return prefix;
}

/* Goes on from a survey of a window that reaches the goal. */
SB_SEARCH sb_prefix sb_descend(line *row, sb_window window, sb_census found, const histogram *bins,
                               sb_goal goal) {
    histogram inner;
    uint64_t weight_ahead = 0;
    while (found.total.count > SB_LISTED && found.high > found.low) {
        sb_amount ahead;
        window = sb_window_of_bin(&window, &found, find_bin(bins, goal, &ahead));
        goal.need -= sb_measure(ahead, goal);
        weight_ahead += ahead.weight;
        found = survey(row, &window, &inner);
        bins = &inner;
    }
    sb_prefix prefix = found.total.count > SB_LISTED
                           ? sb_pick_tied(row, &found, goal)
                           : pick_listed(row, (int)found.total.count, goal);
    prefix.weight += weight_ahead;
    return prefix;
}

/* `low` is -SB_LARGEST, or a greater value that the quota's count of columns reach. */
SB_SEARCH sb_place sb_find_cut(line *row, sb_scalar low) {
    histogram bins;
    const sb_window window = sb_first_window(&row->law, low);
    const sb_census found = survey(row, &window, &bins);
    const sb_goal counted = {false, (uint64_t)row->law.count};
    sb_prefix prefix = {sb_cut_under(low), found.total.weight};
    if (counted.need > 0 && counted.need < found.total.count) {
        prefix = sb_descend(row, window, found, &bins, counted);
    }
    if (sb_weighs(&row->law)) {
        prefix = sb_descend(row, window, found, &bins, sb_share_goal(&row->law, prefix.weight));
    }
    return prefix.cut;
}

#endif
