/* Both questions ask whether a sum of bounded multiples of strides can hit a target. That is
 * NP-hard, but with the largest stride tried first, ordinary layouts leave one or two candidates
 * at each step. */
#include "overlap.h"

#include <stdlib.h>

enum { MAX_STEPS = 1 << 16 };

/* stride * k for 0 <= k <= most, with stride > 0. */
typedef struct {
    int64_t stride, most;
} term;

typedef struct {
    term terms[2 * SB_MAX_RANK]; /* by falling stride */
    int count;
    int64_t reach; /* the largest sum */
} term_list;

static void add_term(term_list *list, int64_t stride, int64_t most) {
    stride = llabs(stride);
    if (stride == 0 || most == 0) {
        return;
    }
    list->reach += stride * most;
    int at = 0;
    while (at < list->count && list->terms[at].stride > stride) {
        at++;
    }
    if (at < list->count && list->terms[at].stride == stride) {
        list->terms[at].most += most;
        return;
    }
    for (int moved = list->count++; moved > at; moved--) {
        list->terms[moved] = list->terms[moved - 1];
    }
    list->terms[at] = (term){stride, most};
}

static int64_t common_divisor(const term *terms, int count) {
    int64_t divisor = 0;
    for (int i = 0; i < count; i++) {
        for (int64_t other = terms[i].stride; other != 0;) {
            const int64_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

/* Whether the terms can sum to a value in [low, high]. The depth is at most the number of terms.
 * NOLINTNEXTLINE(misc-no-recursion) */
static bool can_hit(const term *terms, int count, int64_t reach, int64_t low, int64_t high,
                    int *steps) {
    if (high < 0 || low > reach) {
        return false;
    }
    if (low <= 0 || count == 0 || ++*steps > MAX_STEPS) {
        return true;
    }
    const int64_t divisor = common_divisor(terms, count);
    if (divisor > 0 && high / divisor * divisor < low) {
        return false;
    }
    const int64_t stride = terms->stride, rest = reach - stride * terms->most;
    for (int64_t k = low > rest ? (low - rest + stride - 1) / stride : 0;
         k <= terms->most && k * stride <= high; k++) {
        if (can_hit(terms + 1, count - 1, rest, low - k * stride, high - k * stride, steps)) {
            return true;
        }
    }
    return false;
}

/* Two indices of one element differ first along some axis, by 1 to extent - 1, and along each
 * later axis by up to extent - 1 either way. */
bool sb_overlaps_itself(const sb_layout *layout) {
    int steps = 0;
    for (int axis = 0; axis < layout->shape.rank && layout->count > 0; axis++) {
        if (layout->shape.extents[axis] == 1) {
            continue;
        }
        term_list list;
        list.count = 0;
        list.reach = 0;
        for (int later = axis + 1; later < layout->shape.rank; later++) {
            add_term(&list, layout->strides[later], 2 * (layout->shape.extents[later] - 1));
        }
        const int64_t target = list.reach / 2 - llabs(layout->strides[axis]);
        add_term(&list, layout->strides[axis], layout->shape.extents[axis] - 2);
        if (can_hit(list.terms, list.count, list.reach, target, target, &steps)) {
            return true;
        }
    }
    return false;
}

/* Searches upwards from a's lowest element and downwards from b's highest, for a byte that is in
 * both. */
bool sb_overlaps(const sb_layout *a, const char *a_data, const sb_layout *b, const char *b_data) {
    const uintptr_t a_first = (uintptr_t)a_data + (uintptr_t)a->lowest;
    const uintptr_t b_last = (uintptr_t)b_data + (uintptr_t)b->highest;
    if (a->count == 0 || b->count == 0 || a_first >= b_last + (uintptr_t)b->size ||
        (uintptr_t)b_data + (uintptr_t)b->lowest >=
            (uintptr_t)a_data + (uintptr_t)(a->highest + a->size)) {
        return false;
    }
    term_list list = {0};
    const sb_layout *const both[] = {a, b};
    for (int which = 0; which < 2; which++) {
        for (int axis = 0; axis < both[which]->shape.rank; axis++) {
            add_term(&list, both[which]->strides[axis], both[which]->shape.extents[axis] - 1);
        }
    }
    const int64_t gap = (int64_t)(b_last - a_first);
    int steps = 0;
    return can_hit(list.terms, list.count, list.reach, gap - (a->size - 1), gap + (b->size - 1),
                   &steps);
}
