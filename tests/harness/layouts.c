/* Where a tensor's elements lie in memory changes no bit. */
#include "harness.h"

/* Short and ragged; whole registers; and deep enough for a driver's transposed path. */
static recipe layout_recipe(const sb_op *op, sb_type type, int size) {
    const shape spaces[] = {SHAPE(3, 5, 7), SHAPE(3, 64), SHAPE(35, 70)};
    const shape rows[] = {SHAPE(3, 5), SHAPE(2, 3), SHAPE(2)};
    const int64_t columns[] = {7, 64, 1040};
    recipe from = has_rows(op) ? tensor_recipe(op, type, rows[size], columns[size])
                               : tensor_recipe(op, type, spaces[size], 3);
    from.set = size == 0 ? 1 : 2;
    from.key_rank += (op->flags & SB_OP_KEYED) && from.key_rank == 0 && size == 0;
    return from;
}

enum { SIZES = 3 };

static void vary_each_tensor(const test_case *wanted, const request *dense, layout order) {
    const char *how = name_of_layout(order);
    const DLDevice device = test_target.device;
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        if (tensor_argument(wanted, i) && sampled()) {
            request placed = *dense;
            placed.args[i].value = VALUE(copy_tensor(order, device, tensor_argument(wanted, i)));
            expect_from(wanted, &placed, "%s %s", placed.args[i].name, how);
        }
    }
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        const tensor *output = wanted->expected.outputs[i];
        if (output && sampled()) {
            request placed = *dense;
            placed.outputs[i] = new_tensor_in(order, device, output->type, output->shape);
            expect_from(wanted, &placed, "output %d %s", i, how);
        }
    }
    if (dense->keys && sampled()) {
        request placed = *dense;
        placed.keys = copy_tensor(order, device, wanted->asked.keys);
        expect_from(wanted, &placed, "keys %s", how);
    }
}

static void expect_unchanged(const tensor *original, const tensor *used) {
    assert_same_bits(used, original);
    ck_assert_msg(!used || guards_are_intact(used), "wrote beside an argument");
}

OP_CHECK(every_layout, NULL) {
    for (int size = 0; size < SIZES; size++) {
        const test_case solved = solved_case(layout_recipe(op, type, size));
        const request dense = on_target(&solved);
        for (layout order = LAYOUT_DENSE + 1; order < LAYOUT_COUNT; order++) {
            vary_each_tensor(&solved, &dense, order);
            if (sampled()) {
                expect_in(order, &solved, "a layout");
            }
        }
        expect_unchanged(solved.asked.keys, dense.keys);
        for (int i = 0; i < SB_MAX_PARAMS; i++) {
            expect_unchanged(tensor_argument(&solved, i), tensor_in(dense.args[i].value));
        }
    }
}

static bool has_plain_elements(const sb_op *op) {
    return makes_elements(op) && !has_rows(op);
}

/* A driver may take one block from each of many rows. These rows start at one, two and four places
 * in their blocks, and outnumber what it takes at once. */
OP_CHECK(tall_tensors, has_plain_elements) {
    const shape spaces[] = {SHAPE(260, 20), SHAPE(515, 6), SHAPE(1030, 3), SHAPE(130, 19)};
    for (size_t i = 0; i < COUNT(spaces); i++) {
        recipe from = random_recipe(op, type, spaces[i], 3);
        from.key_rank = (op->flags & SB_OP_KEYED) && i == 3;
        if (sampled()) {
            const test_case solved = solved_case(from);
            expect_in(LAYOUT_TRANSPOSED, &solved, "a tall tensor");
            expect_in(LAYOUT_PADDED, &solved, "a tall tensor");
        }
    }
}

/* The first slice along an axis, on the test's target. */
static tensor *thin_copy(const tensor *whole, int axis) {
    static const int64_t origin[SB_MAX_RANK];
    shape thin = whole->shape;
    thin.extents[axis] = 1;
    return copy_tensor(LAYOUT_DENSE, test_target.device, slice_tensor(whole, origin, thin, NULL));
}

static void repeat_argument(test_case repeated, int param, int axis) {
    const tensor *whole = tensor_argument(&repeated, param);
    const tensor *thin = thin_copy(whole, axis), *view = broadcast_tensor(thin, whole->shape);
    repeated.asked.args[param].value = VALUE(copy_tensor(LAYOUT_DENSE, HOST, view));
    run_reference(&repeated);
    request placed = on_target(&repeated);
    placed.args[param].value = VALUE(view);
    expect_from(&repeated, &placed, "%s with stride 0 on axis %d", placed.args[param].name, axis);
    /* What gives the shape cannot shrink. */
    const sb_op *op = repeated.from.op;
    const sb_param *described = op->params[param];
    const bool is_core =
        axis >= whole->shape.rank - (follows_keys(described) ? 0 : count_core_axes(described));
    const bool inner = is_shared(described) || (is_core && !strchr(described->axes, '?'));
    if (!inner && (param > 0 || !judges_inputs(op))) {
        placed.args[param].value = VALUE(thin);
        expect_from(&repeated, &placed, "%s broadcast on axis %d", placed.args[param].name, axis);
    }
}

static void repeat_keys(test_case repeated) {
    const tensor *view =
        broadcast_tensor(thin_copy(repeated.asked.keys, 0), repeated.asked.keys->shape);
    repeated.asked.keys = copy_tensor(LAYOUT_DENSE, HOST, view);
    run_reference(&repeated);
    request placed = on_target(&repeated);
    placed.keys = view;
    expect_from(&repeated, &placed, "keys with stride 0");
}

OP_CHECK(zero_strides, NULL) {
    for (int size = 0; size < SIZES - 1; size++) {
        const test_case whole = new_case(layout_recipe(op, type, size));
        for (int i = 0; op->params[i]; i++) {
            const tensor *given =
                op->params[i]->role == SB_ROLE_EDGES ? NULL : tensor_argument(&whole, i);
            for (int axis = 0; given && axis < given->shape.rank; axis++) {
                if (sampled()) {
                    repeat_argument(whole, i, axis);
                }
            }
        }
        if (whole.asked.keys) {
            repeat_keys(whole);
        }
    }
}

static bool can_hold(const tensor *room, const tensor *output) {
    return room && output && room->type == output->type && room->shape.rank == output->shape.rank &&
           memcmp(room->shape.extents, output->shape.extents,
                  (size_t)room->shape.rank * sizeof(int64_t)) == 0;
}

/* Parameter -1 is the keys. */
static void overwrite(const test_case *wanted, int param, int output) {
    const tensor *room = param < 0 ? wanted->asked.keys : tensor_argument(wanted, param);
    const layout orders[] = {LAYOUT_DENSE, (layout)(1 + random_below(LAYOUT_COUNT - 1))};
    for (size_t i = 0; i < COUNT(orders) && can_hold(room, wanted->expected.outputs[output]); i++) {
        if (sampled()) {
            request placed = move_request(orders[i], test_target.device, &wanted->asked);
            placed.outputs[output] =
                param < 0 ? (tensor *)placed.keys : tensor_in(placed.args[param].value);
            expect_from(wanted, &placed, "output %d in place of %s, %s", output,
                        param < 0 ? "the keys" : placed.args[param].name,
                        name_of_layout(orders[i]));
        }
    }
}

static bool may_overwrite(const sb_op *op, int param, int output) {
    if (op->form != SB_FORM_SHAPED) {
        return true;
    }
    const uint32_t flags = op->outputs[output]->flags;
    return (param == output && (flags & SB_OUTPUT_UPDATE)) ||
           (param == 0 && (flags & SB_OUTPUT_GRADIENT));
}

OP_CHECK(in_place, NULL) {
    for (int size = 0; size < SIZES; size++) {
        test_case solved = new_case(layout_recipe(op, type, size));
        set_option(&solved, SB_ROLE_GRADIENT, 1);
        set_option(&solved, SB_ROLE_REDUCTION, size == 1 ? SB_REDUCE_MEAN : SB_REDUCE_NONE);
        run_reference(&solved);
        for (int param = -1; param < SB_MAX_PARAMS; param++) {
            for (int output = 0; op->outputs[output]; output++) {
                if (may_overwrite(op, param, output)) {
                    overwrite(&solved, param, output);
                }
            }
        }
    }
}
