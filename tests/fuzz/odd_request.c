#include "odd_request.h"

#include <math.h>

#include "command/calls/example.h"
#include "watch.h"

enum { MOST_CHANGES = 5, USUAL_BUDGET = 1 << 10, RARE_BUDGET = 1 << 15 };

layout take_layout(byte_source *in) {
    return one_in(in, 2) ? (layout)take_below(in, LAYOUT_COUNT) : LAYOUT_DENSE;
}

/* Divides the budget by the extent. Drivers change their ways at powers of two. */
static int64_t take_extent(byte_source *in, int64_t *budget) {
    const int64_t kind = take_below(in, 4);
    int64_t extent = kind < 2    ? 1 + take_below(in, 9)
                     : kind == 2 ? 1 + take_below(in, *budget)
                                 : (INT64_C(1) << take_below(in, 16)) + take_below(in, 3) - 1;
    extent = extent < *budget ? extent : *budget;
    *budget /= extent > 0 ? extent : 1;
    return extent;
}

static recipe take_recipe(byte_source *in, const sb_op *op) {
    sb_type type = (sb_type)take_below(in, SB_TYPE_COUNT);
    while (!sb_type_in(type, op->types)) {
        type = (type + 1) % SB_TYPE_COUNT;
    }
    int64_t budget = one_in(in, 32) ? RARE_BUDGET : USUAL_BUDGET;
    const bool has_columns =
        op->form != SB_FORM_TERMS && (op->form != SB_FORM_ELEMENTS || is_joint(op));
    const int64_t columns = has_columns ? take_extent(in, &budget) : 1;
    shape space = {(int32_t)take_below(in, one_in(in, 32) ? SB_MAX_RANK : 4)};
    for (int axis = 0; axis < space.rank; axis++) {
        space.extents[axis] = take_extent(in, &budget);
    }
    const uint32_t variant = (uint32_t)take_below(in, variant_count(op));
    recipe from = recipe_of(op, type, variant, space, columns > 0 ? columns : 1);
    from.tensors ^= one_in(in, 2) ? (uint32_t)take_bytes(in, 2) : 0;
    if ((op->flags & SB_OP_KEYED) && one_in(in, 3)) {
        from.key_rank = (int32_t)take_below(in, from.space.rank + 1);
    }
    from.seed = take_bytes(in, 2);
    return from;
}

static sb_value take_sizes(byte_source *in) {
    const size_t count = (size_t)take_below(in, one_in(in, 8) ? SB_MAX_RANK + 2 : 4);
    int64_t *extents = scratch(count * sizeof *extents);
    for (size_t i = 0; i < count; i++) {
        extents[i] = take_integer(in);
    }
    return sb_sizes_value(one_in(in, 32) ? NULL : extents, count);
}

/* Not terminated. */
static sb_value take_text(byte_source *in) {
    const size_t length = (size_t)take_below(in, 40);
    char *bytes = scratch(length);
    for (size_t i = 0; i < length; i++) {
        bytes[i] = (char)take_bytes(in, 1);
    }
    return sb_text_value(one_in(in, 32) ? NULL : bytes, length);
}

static sb_kind natural_kind(const sb_param *param) {
    const bool is_real = is_numeric(param) && param->precision != SB_PRECISION_INT64;
    return param->role == SB_ROLE_SIZES ? SB_SIZES : is_real ? SB_FLOAT : SB_INT;
}

sb_value take_scalar(byte_source *in, const sb_param *param) {
    const uint32_t kind = one_in(in, 6) ? (uint32_t)take_below(in, 8) : natural_kind(param);
    switch (kind) {
    case SB_FLOAT:
        return VALUE(take_real(in));
    case SB_TEXT:
        return take_text(in);
    case SB_SIZES:
        return take_sizes(in);
    case SB_TENSOR:
        return sb_tensor_value(NULL);
    default:
        return (sb_value){kind, 0, {take_integer(in)}};
    }
}

static uint64_t convert(sb_type from, uint64_t bits, sb_type to) {
    const double value = decode_element(from, bits);
    const bool fits = sb_type_in(to, SB_FLOAT_TYPES) || fabs(value) < 0x1p63;
    return from != to && fits ? encode_element(to, value) : bits;
}

static shape take_shape_near(byte_source *in, shape of) {
    const int axis = (int)take_below(in, of.rank);
    const int64_t kind = of.rank == 0 ? 0 : take_below(in, 6);
    if (kind == 0 && of.rank < SB_MAX_RANK) {
        memmove(of.extents + 1, of.extents, (size_t)of.rank++ * sizeof *of.extents);
        of.extents[0] = 1 + take_below(in, 2);
    } else if (kind == 1) {
        memmove(of.extents, of.extents + 1, (size_t)--of.rank * sizeof *of.extents);
    } else {
        of.extents[axis] = kind == 2   ? of.extents[axis] + 1
                           : kind == 3 ? of.extents[axis] / 2
                           : kind == 4 ? 1
                                       : take_below(in, 4);
    }
    return of;
}

/* Repeats the model's elements. */
static tensor *recast(const tensor *model, sb_type type, shape of) {
    tensor *made = new_tensor(HOST, type, of);
    const void *elements = download(model);
    for (int64_t i = 0; i < made->count; i++) {
        const uint64_t bits =
            model->count ? load_element(model->type, elements, i % model->count) : 0;
        store_element(type, made->dl.data, i, convert(model->type, bits, type));
    }
    return made;
}

tensor *take_variant(byte_source *in, const tensor *model) {
    return one_in(in, 2) ? recast(model, (sb_type)take_below(in, SB_TYPE_COUNT), model->shape)
                         : recast(model, model->type, take_shape_near(in, model->shape));
}

/* Gives one core dimension another extent in each tensor that has it. An example has the same
 * extent in most of them. */
static void resize_dimension(byte_source *in, sb_context *context, const sb_op *op,
                             request *asked) {
    sb_value args[SB_MAX_PARAMS];
    sb_call call = {sizeof call, args, .keys = (const DLTensor *)asked->keys,
                    .dtype = asked->dtype};
    for (; op->params[call.arg_count]; call.arg_count++) {
        args[call.arg_count] = asked->args[call.arg_count].value;
    }
    sb_description axes = {sizeof axes};
    if (sb_describe(context, op, &call, &axes) != SB_OK || axes.dim_count == axes.batch_rank) {
        return;
    }
    const int64_t dim = axes.batch_rank + take_below(in, axes.dim_count - axes.batch_rank);
    static const int64_t budgets[] = {256, 256, 256, 256, 256, 256, 0, RARE_BUDGET};
    int64_t budget = TAKE_FROM(in, budgets);
    axes.dims[dim].extent = take_extent(in, &budget);
    for (size_t i = 0; i < call.arg_count; i++) {
        const tensor *given = tensor_in(args[i]);
        shape of = {axes.args[i].rank};
        for (int axis = 0; given && axis < of.rank; axis++) {
            of.extents[axis] = sb_axis_extent(&axes, &axes.args[i], axis);
        }
        if (given && !is_large(&of)) {
            asked->args[i].value = VALUE(recast(given, given->type, of));
        }
    }
}

/* One element of a dense tensor, a run of them, or all. */
static void change_elements(byte_source *in, tensor *of) {
    const int64_t kind = take_below(in, 4);
    const int64_t first = kind == 3 ? 0 : take_below(in, of->count), left = of->count - first;
    const int64_t end = first + (kind == 3 ? left : kind == 2 ? take_below(in, left) : left > 0);
    const uint64_t bits = take_element(in, of->type);
    for (int64_t i = first; i < end; i++) {
        store_element(of->type, of->dl.data, i, bits);
    }
}

tensor *take_similar(byte_source *in, const tensor *model) {
    tensor *dense =
        one_in(in, 6) ? take_variant(in, model) : recast(model, model->type, model->shape);
    if (one_in(in, 3)) {
        change_elements(in, dense);
    }
    return copy_tensor(take_layout(in), HOST, dense);
}

static void change_argument(byte_source *in, const sb_param *param, argument *changed) {
    tensor *given = changed->value.as.tensor ? tensor_in(changed->value) : NULL;
    const int64_t kind = take_below(in, 16);
    changed->name = param->name;
    if (given && kind < 9) {
        change_elements(in, given);
    } else if (given && kind < 14) {
        changed->value = VALUE(take_variant(in, given));
    } else if (kind == 14) {
        changed->value = (sb_value){SB_NONE};
    } else {
        changed->value = take_scalar(in, param);
    }
}

static void change_something(byte_source *in, const sb_op *op, request *asked) {
    int params = 0;
    while (op->params[params]) {
        params++;
    }
    const int64_t kind = take_below(in, 16);
    if (kind < 13 && params > 0) {
        const int64_t index = take_below(in, params);
        change_argument(in, op->params[index], &asked->args[index]);
    } else if (kind == 13 && asked->keys) {
        asked->keys = take_variant(in, asked->keys);
    } else if (kind == 14) {
        asked->dtype = one_in(in, 2) ? DTYPE(take_below(in, SB_TYPE_COUNT)) : (DLDataType){0};
    } else {
        asked->shape = one_in(in, 2) ? take_shape_near(in, asked->shape) : RANK_0;
    }
}

/* Sizes that no machine has memory for: every extent and count of one value becomes another. */
typedef struct {
    int64_t from, to;
} inflation;

static tensor *arrange(byte_source *in, const tensor *dense, inflation by) {
    tensor *made = copy_tensor(take_layout(in), HOST, dense);
    const int repeated = one_in(in, 16) ? (int)take_below(in, made->shape.rank) : -1;
    for (int axis = 0; axis < made->shape.rank; axis++) {
        const bool inflated = made->shape.extents[axis] == by.from;
        if (inflated || axis == repeated) {
            made->shape.extents[axis] = inflated ? by.to : made->shape.extents[axis];
            made->strides[axis] = 0;
            made->dl.strides = made->strides;
        }
    }
    return made;
}

static void arrange_all(byte_source *in, request *asked, inflation by) {
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        sb_value *value = &asked->args[i].value;
        if (value->as.tensor && tensor_in(*value)) {
            *value = VALUE(arrange(in, tensor_in(*value), by));
            value->flags = one_in(in, 8) ? SB_WEAK | SB_READ_ONLY : 0;
        } else if (value->kind == SB_INT && value->as.integer == by.from) {
            value->as.integer = by.to;
        }
    }
    asked->keys = asked->keys ? arrange(in, asked->keys, by) : NULL;
    for (int axis = 0; axis < asked->shape.rank; axis++) {
        asked->shape.extents[axis] =
            asked->shape.extents[axis] == by.from ? by.to : asked->shape.extents[axis];
    }
}

/* A part of the request's shape, or that shape as a part of a larger one. */
static sb_region *take_region(byte_source *in, shape of) {
    const size_t size = (size_t)of.rank * sizeof(int64_t);
    int64_t *full = scratch(size), *origin = scratch(size), *extent = scratch(size),
            *step = scratch(size);
    tensor *shift = new_tensor(HOST, SB_INT8 + take_below(in, 8), SHAPE(of.rank));
    for (int axis = 0; axis < of.rank; axis++) {
        const bool shrunk = one_in(in, 4);
        extent[axis] = shrunk ? take_below(in, of.extents[axis]) : of.extents[axis];
        step[axis] = one_in(in, 4) ? take_integer(in) : 1;
        full[axis] = shrunk || one_in(in, 2) ? of.extents[axis] : INT64_C(1) << take_below(in, 49);
        const int64_t room =
            full[axis] > extent[axis] && extent[axis] >= 0 ? full[axis] - extent[axis] : 0;
        origin[axis] = one_in(in, 8) ? take_integer(in) : room - take_below(in, room);
        store_element(shift->type, shift->dl.data, axis,
                      one_in(in, 2) ? take_element(in, shift->type) : 0);
    }
    sb_region *region = scratch(sizeof *region);
    *region = (sb_region){sizeof *region, of.rank, full};
    region->origin = one_in(in, 4) ? NULL : origin;
    region->extent = one_in(in, 8) ? NULL : extent;
    region->step = one_in(in, 2) ? step : NULL;
    region->shift = one_in(in, 3) ? &shift->dl : NULL;
    return region;
}

request take_request(byte_source *in, sb_context *context, const sb_op *op) {
    const recipe from = take_recipe(in, op);
    request asked = make_example(&from);
    for (int left = 3; left > 0 && one_in(in, 3); left--) {
        resize_dimension(in, context, op, &asked);
    }
    for (int64_t left = take_below(in, MOST_CHANGES + 1); left > 0; left--) {
        change_something(in, op, &asked);
    }
    inflation by = {INT64_MIN, INT64_MIN};
    if (one_in(in, 10)) {
        by.from = one_in(in, 2) ? from.columns : from.space.extents[0] + !from.space.extents[0];
        by.to = one_in(in, 2) ? INT64_C(1) << take_below(in, 49) : take_integer(in);
        by.to += by.to == 1; /* or it could be an output, with old elements in its gaps */
    }
    arrange_all(in, &asked, by);
    const bool counted = op->flags & SB_OP_COUNTS_SHAPE;
    if (one_in(in, takes_shape(op) || counted ? 3 : 64)) {
        shape of = counted ? from.space : asked.shape;
        if (counted) {
            of.extents[of.rank++] = from.columns;
        }
        asked.region = take_region(in, of);
        asked.shape = RANK_0;
    }
    for (int word = 0; word < 4 && one_in(in, 4); word++) {
        asked.key.words[word] = (uint32_t)take_integer(in);
    }
    asked.output_layout = take_layout(in);
    asked.without_status = one_in(in, 4);
    asked.saves = !one_in(in, 3);
    return asked;
}
