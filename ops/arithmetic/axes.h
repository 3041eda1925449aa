/* Reads the list of axes that a sum runs over. */
#pragma once

#include <samebits/job.h>

/* A bit for each of `rank` axes that the list names, or for all where there is no list. It is -1
 * where an axis is out of range or comes twice. */
static inline int64_t named_axes(const sb_inner *list, bool is_given, int rank) {
    int64_t named = is_given ? 0 : (INT64_C(1) << rank) - 1;
    for (int i = 0; is_given && i < list->rank; i++) {
        const int64_t axis = list->extents[i] + (list->extents[i] < 0 ? rank : 0);
        if (axis < 0 || axis >= rank || (named >> axis & 1)) {
            return -1;
        }
        named |= INT64_C(1) << axis;
    }
    return named;
}
