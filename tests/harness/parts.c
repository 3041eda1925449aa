/* A part of a tensor, made alone, is that part of the whole: shards, batched keys and rows. */
#include "harness.h"

typedef struct {
    shape extent;
    int64_t origin[SB_MAX_RANK], steps[SB_MAX_RANK];
} part;

/* Axes past those of the part stay whole. */
static tensor *cut(const tensor *whole, part taken) {
    for (int axis = taken.extent.rank; axis < whole->shape.rank; axis++) {
        taken.extent.extents[taken.extent.rank++] = whole->shape.extents[axis];
        taken.origin[axis] = 0;
        taken.steps[axis] = 1;
    }
    return slice_tensor(whole, taken.origin, taken.extent, taken.steps);
}

static test_case cut_case(test_case whole, const part *taken) {
    const sb_op *op = whole.from.op;
    for (int i = 0; op->params[i]; i++) {
        if (tensor_argument(&whole, i) && !is_shared(op->params[i])) {
            whole.asked.args[i].value = VALUE(cut(tensor_argument(&whole, i), *taken));
        }
    }
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        const tensor *output = whole.expected.outputs[i];
        whole.expected.outputs[i] = output ? cut(output, *taken) : NULL;
    }
    if (whole.asked.keys) {
        part of_keys = *taken;
        of_keys.extent.rank = whole.from.key_rank;
        whole.asked.keys = cut(whole.asked.keys, of_keys);
    }
    return whole;
}

static part random_part(shape full) {
    static const int64_t steps[] = {1, 1, 1, 2, 3, -1, -2};
    part taken = {full};
    for (int axis = 0; axis < full.rank; axis++) {
        const int64_t step = steps[random_below(COUNT(steps))];
        const int64_t skipped = random_below(full.extents[axis] / 2);
        const int64_t most = (full.extents[axis] - 1 - skipped) / (step < 0 ? -step : step) + 1;
        taken.origin[axis] = step < 0 ? full.extents[axis] - 1 - skipped : skipped;
        taken.steps[axis] = step;
        taken.extent.extents[axis] = most - random_below(most) / 2;
    }
    return taken;
}

/* A joint op's part has all of its last axis. */
static void add_columns(const recipe *from, shape *full, part *taken) {
    if (is_joint(from->op)) {
        taken->origin[full->rank] = 0;
        taken->steps[full->rank] = 1;
        taken->extent.extents[taken->extent.rank++] = from->columns;
        full->extents[full->rank++] = from->columns;
    }
}

static sb_region region_of(const shape *full, const part *taken) {
    return (sb_region){sizeof(sb_region),     full->rank,  full->extents, taken->origin,
                       taken->extent.extents, taken->steps};
}

static test_case within(const sb_region *region, test_case shard) {
    shard.asked.shape = RANK_0;
    shard.asked.region = region;
    return shard;
}

/* Moves the origin into a tensor on the device, but for a rest that the host checks. `beyond` then
 * pushes the part out of the full tensor along one axis. */
static void expect_when_shifted(test_case shard, const shape *full, part taken, int beyond) {
    double shift[SB_MAX_RANK];
    for (int axis = 0; axis < full->rank; axis++) {
        const int64_t reach = (taken.extent.extents[axis] - 1) * taken.steps[axis];
        const int64_t lowest = reach < 0 ? -reach : 0;
        const int64_t highest = full->extents[axis] - 1 - (reach < 0 ? 0 : reach);
        const int64_t outside = random_below(2) ? lowest - 1 : highest + 1;
        const int64_t wanted = axis == beyond ? outside : taken.origin[axis];
        taken.origin[axis] = lowest + random_below(highest - lowest + 1);
        shift[axis] = (double)(wanted - taken.origin[axis]);
    }
    const sb_type type = full->extents[0] < INT32_MAX && random_below(2) ? SB_INT32 : SB_INT64;
    tensor *offsets = new_tensor_in((layout)random_below(LAYOUT_COUNT), test_target.device, type,
                                    SHAPE(full->rank));
    upload_doubles(offsets, shift);
    sb_region region = region_of(full, &taken);
    region.shift = &offsets->dl;
    shard = within(&region, shard);
    expect_in(LAYOUT_DENSE, &shard, beyond < 0 ? "a shifted shard" : "a shift out of range");
}

static test_case all_bad(test_case shard) {
    shape draws = shard.expected.outputs[0]->shape;
    for (int output = 0; output < SB_MAX_OUTPUTS && shard.expected.outputs[output]; output++) {
        const tensor *good = shard.expected.outputs[output];
        tensor *bad = shard.expected.outputs[output] = new_tensor(HOST, good->type, good->shape);
        for (int64_t i = 0; i < bad->count; i++) {
            store_element(bad->type, bad->dl.data, i, bad_bits(bad->type));
        }
    }
    draws.rank = shard.from.space.rank;
    shard.expected.bad_count = count_of(draws);
    return shard;
}

static void check_shard(test_case shard, shape full, part taken) {
    add_columns(&shard.from, &full, &taken);
    const sb_region region = region_of(&full, &taken);
    shard = within(&region, shard);
    expect_in(LAYOUT_DENSE, &shard, "a shard");
    expect_in((layout)random_below(LAYOUT_COUNT), &shard, "a shard");
    expect_when_shifted(shard, &full, taken, -1);
    expect_when_shifted(all_bad(shard), &full, taken, (int)random_below(full.rank));
}

OP_CHECK(shards, takes_shape) {
    const shape fulls[] = {SHAPE(2999), SHAPE(9, 301), SHAPE(6, 5, 14), SHAPE(40, 128)};
    for (size_t i = 0; i < COUNT(fulls); i++) {
        recipe from = random_recipe(op, type, fulls[i], 3);
        from.key_rank = (op->flags & SB_OP_KEYED) && fulls[i].rank == 3;
        const test_case whole = solved_case(from);
        for (int repeat = 0; repeat < 6; repeat++) {
            const part taken = random_part(fulls[i]);
            if (sampled()) {
                check_shard(cut_case(whole, &taken), fulls[i], taken);
            }
        }
    }
}

/* How many elements or rows the largest tensor has, where a row has two columns. */
static int64_t most_of(const sb_op *op) {
    return is_joint(op) ? SB_MAX_ELEMENTS / 2 : SB_MAX_ELEMENTS;
}

static test_case solved_window(recipe from, shape full, part window) {
    add_columns(&from, &full, &window);
    const sb_region region = region_of(&full, &window);
    test_case solved = within(&region, new_case(from));
    run_reference(&solved);
    return within(NULL, solved);
}

/* A block holds 2 or 4 elements and a retry's just one, so its counter carries at any of the first
 * three. No one can make the whole, so a window across the carry stands in for it. */
OP_CHECK(huge_tensors, makes_elements) {
    static const int64_t centres[] = {INT64_C(1) << 32, INT64_C(1) << 33, INT64_C(1) << 34,
                                      INT64_C(1) << 47};
    const shape full = SHAPE(most_of(op));
    for (size_t i = 0; i < COUNT(centres); i++) {
        const recipe from = random_recipe(op, type, SHAPE(1200), 2);
        const part window = {from.space, {(is_joint(op) ? centres[i] / 2 : centres[i]) - 501}, {1}};
        const test_case whole = solved_window(from, full, window);
        const part pieces[] = {{from.space, {0}, {1}},
                               {SHAPE(699), {501}, {1}},
                               {SHAPE(300), {801}, {-2}},
                               {SHAPE(299), {2}, {4}}};
        for (size_t piece = 0; piece < COUNT(pieces); piece++) {
            part placed = pieces[piece];
            placed.origin[0] += window.origin[0];
            if (sampled()) {
                check_shard(cut_case(whole, &pieces[piece]), full, placed);
            }
        }
    }
}

static bool draws_elements(const sb_op *op) {
    return makes_elements(op) && (op->flags & SB_OP_KEYED);
}

OP_CHECK(every_bit_of_the_index_counts, draws_elements) {
    const shape full = SHAPE(most_of(op));
    const recipe from = random_recipe(op, type, SHAPE(256), 2);
    part window = {from.space, {0}, {1}};
    const void *first = download(solved_window(from, full, window).expected.outputs[0]);
    for (window.origin[0] = 256; window.origin[0] < most_of(op); window.origin[0] *= 2) {
        const test_case later = solved_window(from, full, window);
        ck_assert_mem_ne(download(later.expected.outputs[0]), first,
                         256 * (size_t)sb_type_size(type));
    }
}

static bool is_keyed(const sb_op *op) {
    return op->flags & SB_OP_KEYED;
}

OP_CHECK(key_on_the_device, is_keyed) {
    recipe from = random_recipe(op, type, has_space(op) ? SHAPE(3, 211) : RANK_0, 5);
    const test_case solved = solved_case(from);
    request placed = on_target(&solved);
    placed.key = KEY(0);
    for (layout order = 0; order < LAYOUT_COUNT; order++) {
        tensor *key =
            new_tensor_in(order, test_target.device, order % 2 ? SB_INT32 : SB_UINT32, SHAPE(4));
        upload(key, solved.asked.key.words);
        placed.keys = key;
        if (sampled()) {
            expect_from(&solved, &placed, "the key as a tensor, %s", name_of_layout(order));
        }
    }
}

static void check_alone(const test_case *batch, int64_t index) {
    test_case alone = cut_case(*batch, &(part){SHAPE(1), {index}, {1}});
    /* Without its key's axis, such a tensor's first one would become part of the problem. */
    const sb_param *first = batch->from.op->params[0];
    if (alone.asked.keys && !follows_keys(first)) {
        memcpy(alone.asked.key.words, download(alone.asked.keys), sizeof(sb_key));
        alone.asked.keys = NULL;
    }
    alone.asked.shape.extents[0] = 1;
    expect_in(LAYOUT_DENSE, &alone, "one of a batch, alone");
}

static bool has_batches(const sb_op *op) {
    return is_keyed(op) || (judges_inputs(op) && has_space(op));
}

OP_CHECK(alone_against_in_a_batch, has_batches) {
    enum { BATCH = 33 };
    static const int64_t lengths[] = {1, 7, 130, 1100};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        const shape space =
            makes_elements(op) && !is_joint(op) ? SHAPE(BATCH, lengths[i]) : SHAPE(BATCH);
        recipe from = random_recipe(op, type, space, lengths[i]);
        from.key_rank = is_keyed(op);
        test_case batch = new_case(from);
        set_option(&batch, SB_ROLE_REDUCTION, SB_REDUCE_NONE);
        run_reference(&batch);
        expect_in(LAYOUT_DENSE, &batch, "a batch");
        for (int64_t index = 0; index < BATCH; index += 5) {
            if (sampled()) {
                check_alone(&batch, index);
            }
        }
    }
}
