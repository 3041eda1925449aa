/* Which layouts are refused as overlapping, against marking every byte. */
#include "core.h"

enum { ARENA = 1024, MOST_STRIDE = 7 };

static uint64_t state;

static int64_t pick(int64_t low, int64_t high) {
    return low + (int64_t)(next_random(&state) % (uint64_t)(high - low + 1));
}

static tensor *random_view(const tensor *arena, sb_type type, shape of) {
    tensor *view = slice_tensor(arena, (int64_t[SB_MAX_RANK]){0}, of, NULL);
    view->type = type;
    view->dl.dtype = DTYPE(type);
    view->dl.byte_offset = (uint64_t)(ARENA / 2 + pick(-6, 6) * sb_type_size(type));
    for (int axis = 0; axis < of.rank; axis++) {
        view->strides[axis] = pick(-MOST_STRIDE, MOST_STRIDE);
    }
    return view;
}

static int64_t place_of(const tensor *view, int64_t index) {
    int64_t offset = 0;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        offset += index % view->shape.extents[axis] * view->strides[axis];
        index /= view->shape.extents[axis];
    }
    return (int64_t)view->dl.byte_offset + offset * sb_type_size(view->type);
}

/* Whether any of the view's bytes was marked already. With `mark`, it marks them as it goes. */
static bool meets(const tensor *view, bool marks[ARENA], bool mark) {
    bool met = false;
    for (int64_t i = 0; i < view->count; i++) {
        for (int byte = 0; byte < sb_type_size(view->type); byte++) {
            met |= marks[place_of(view, i) + byte];
            marks[place_of(view, i) + byte] |= mark;
        }
    }
    return met;
}

static bool coincide(const tensor *a, const tensor *b) {
    bool same = a->type == b->type;
    for (int64_t i = 0; i < a->count; i++) {
        same &= place_of(a, i) == place_of(b, i);
    }
    return same;
}

typedef enum { ACCEPTED, OVERLAPS_ITSELF, OVERLAPS_INPUT, VERDICTS } verdict;

static verdict try_random_layouts(const tensor *arena) {
    static const sb_type types[] = {SB_FLOAT16, SB_FLOAT32, SB_FLOAT32, SB_FLOAT64};
    const shape of = {(int32_t)pick(1, 3), {pick(1, 4), pick(1, 3), pick(1, 3)}};
    tensor *out = random_view(arena, types[pick(0, 3)], of);
    const tensor *x = random_view(arena, types[pick(0, 3)], of);
    const prepared_call *call =
        PREPARE("dropout", {ARG("x", x), ARG("p", 0.5)}, .outputs = {out}, .without_status = true);
    const sb_code code = sb_run(test_target.context, call->op, &call->call);
    bool marks[ARENA] = {0};
    if (meets(out, marks, true)) {
        assert_error(code, SB_BAD_VALUE, "out overlaps itself");
        return OVERLAPS_ITSELF;
    }
    if (meets(x, marks, false) && !coincide(x, out)) {
        assert_error(code, SB_BAD_VALUE, "out overlaps x");
        return OVERLAPS_INPUT;
    }
    ck_assert_msg(code == SB_OK, "%s", sb_last_error());
    return ACCEPTED;
}

START_TEST(agrees_with_brute_force) {
    const tensor *arena = blank(SB_UINT8, SHAPE(ARENA));
    const int trials = quick ? 500 : 20000;
    int seen[VERDICTS] = {0};
    for (int trial = 0; trial < trials; trial++) {
        const size_t mark = scratch_mark();
        seen[try_random_layouts(arena)]++;
        release_scratch(mark);
    }
    ck_assert(guards_are_intact(arena));
    for (verdict each = 0; each < VERDICTS; each++) {
        ck_assert_int_gt(seen[each], trials / 10);
    }
}
END_TEST

START_TEST(accepts_large_interleaved_tensors) {
    const tensor *pairs = blank(SB_FLOAT32, SHAPE(300, 500, 2));
    const shape half = SHAPE(300, 500, 1);
    const tensor *x = slice_tensor(pairs, (int64_t[]){0, 0, 0}, half, NULL);
    tensor *out = slice_tensor(pairs, (int64_t[]){0, 0, 1}, half, NULL);
    RUN("dropout", {ARG("x", x), ARG("p", 0.5)}, .outputs = {out});
    assert_same_bits(out, RUN("dropout", {ARG("x", x), ARG("p", 0.5)}));
}
END_TEST

TEST_SUITE(overlap) {
    tcase_add_test(tests, agrees_with_brute_force);
    tcase_add_test(tests, accepts_large_interleaved_tensors);
}
