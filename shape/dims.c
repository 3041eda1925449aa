#include "dims.h"

#include <inttypes.h>
#include <string.h>

#include "axes.h"

static sb_dim dim_from(int slot, int axis, int64_t extent) {
    return (sb_dim){
        "",  extent, SB_DIM_CORE, SB_SPLIT_NEVER, SB_FROM_ARGUMENT, (int8_t)(slot - SB_SLOT_ARGS),
        axis};
}

static int find_dim(const sb_signature *signature, const char name[SB_MAX_DIM_NAME]) {
    int dim = signature->dim_count - 1;
    while (dim >= 0 && memcmp(signature->dims[dim].name, name, SB_MAX_DIM_NAME) != 0) {
        dim--;
    }
    return dim;
}

static const char *source_of(const sb_signature *signature, const sb_dim *dim) {
    return dim->source == SB_FROM_ARGUMENT ? signature->op->params[dim->param]->name
           : dim->source == SB_FROM_REGION ? "shape"
                                           : signature->op->outputs[0]->name;
}

/* Whether a dimension has so far only been seen with an extent of 1, on an axis that may broadcast.
 * A later tensor may then give it another extent. */
static bool may_stretch(const sb_signature *signature, const sb_dim *dim) {
    const bool from_tensor = dim->source == SB_FROM_ARGUMENT && dim->axis >= 0;
    return dim->extent == 1 && from_tensor && strchr(signature->op->params[dim->param]->axes, '?');
}

/* Makes `seen` a new dimension if `*index` is SB_NO_DIM. Otherwise the two must agree. */
static sb_code match_dim(sb_signature *signature, sb_dim seen, int8_t *index) {
    if (*index == SB_NO_DIM && signature->dim_count == SB_MAX_CORE_DIMS) {
        return SB_FAIL(SB_BAD_VALUE, "%s: the tensors have more than %d core axes",
                       signature->op->name, SB_MAX_CORE_DIMS);
    }
    if (*index == SB_NO_DIM || may_stretch(signature, &signature->dims[*index])) {
        *index = (int8_t)(*index == SB_NO_DIM ? signature->dim_count++ : *index);
        signature->dims[*index] = seen;
    }
    const sb_dim *known = &signature->dims[*index];
    if (known->extent != seen.extent) {
        return SB_FAIL(SB_BAD_VALUE, "%s: %s makes %" PRId64 " %s, but %s makes %" PRId64,
                       signature->op->name, source_of(signature, &seen), seen.extent,
                       *seen.name ? seen.name : "entries along an axis",
                       source_of(signature, known), known->extent);
    }
    return SB_OK;
}

static sb_code refuse_axes(const sb_signature *signature, int slot) {
    const sb_param *param = sb_param_in(signature, slot);
    return SB_FAIL(SB_BAD_VALUE, "%s: %s has shape %s; needs the axes [%s%s]", signature->op->name,
                   param->name, sb_format_shape(&signature->layouts[slot].shape).text,
                   sb_is_shared(param) ? "" : "...,", param->axes ? param->axes : "");
}

/* The item of the list that names a core axis, where "..." or "*" stands for `spread` axes. */
static const sb_axis_item *item_at(const sb_axis_list *list, int spread, int index) {
    const int variadic = list->variadic;
    return &list->items[variadic < 0 || index < variadic ? index
                        : index < variadic + spread      ? variadic
                                                         : index - spread + 1];
}

static sb_code match_axis(sb_signature *signature, int slot, int index, const sb_axis_item *item,
                          int8_t dim) {
    sb_core *core = &signature->cores[slot];
    const int axis = core->first + index;
    const int64_t extent = signature->layouts[slot].shape.extents[axis];
    core->dims[index] =
        (int8_t)(item->kind == SB_AXIS_NAMED ? find_dim(signature, item->name) : dim);
    core->offsets[index] = item->offset;
    if (item->kind == SB_AXIS_CONSTANT || extent < item->offset) {
        return extent == item->offset ? SB_OK : refuse_axes(signature, slot);
    }
    if (item->may_broadcast && extent == 1 && core->dims[index] != SB_NO_DIM) {
        return SB_OK;
    }
    sb_dim seen = dim_from(slot, axis, extent - item->offset);
    memcpy(seen.name, item->name, sizeof seen.name);
    seen.offset = item->offset;
    return match_dim(signature, seen, &core->dims[index]);
}

/* How many axes follow a tensor's core axis. An `axis` argument, as in cross_entropy, moves the
 * first input's core axis away from the end, and likewise in every other batched tensor that has
 * that axis. */
static int axes_after(const sb_signature *signature, const sb_axis_list *list) {
    const bool moves = signature->axes_after_core > 0 && list->count == 1 &&
                       list->items[0].kind == SB_AXIS_NAMED &&
                       (signature->dim_count == 0 || find_dim(signature, list->items[0].name) == 0);
    return moves ? signature->axes_after_core : 0;
}

/* How many of the first input's last axes are core axes. With a list of axes, such as axis=-2 in
 * sum, they reach back to the earliest one in the list. */
static int named_rank(const sb_signature *signature, int rank) {
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        if ((sb_param_in(signature, slot)->flags & SB_PARAM_AXES) &&
            (signature->given >> slot & 1)) {
            int64_t reach = 0;
            for (int i = 0; i < signature->inner[slot].rank; i++) {
                const int64_t axis = signature->inner[slot].extents[i];
                reach = axis >= 0 || axis < -rank ? rank : -axis > reach ? -axis : reach;
            }
            return (int)reach;
        }
    }
    return rank - sb_key_batch_rank(signature);
}

static sb_code match_tensor(sb_signature *signature, int slot) {
    const sb_param *param = sb_param_in(signature, slot);
    const int rank = signature->layouts[slot].shape.rank;
    sb_core *core = &signature->cores[slot];
    sb_axis_list list;
    sb_parse_axes(param->axes, &list);
    const int fixed = list.count - (list.variadic >= 0);
    const bool has_ellipsis = fixed < list.count && list.items[list.variadic].kind != SB_AXIS_OWN;
    const int known = has_ellipsis ? signature->ellipsis : -1;
    const int left = (sb_is_shared(param) ? rank : named_rank(signature, rank)) - fixed;
    const int spread = known >= 0                       ? signature->ellipsis_rank
                       : fixed < list.count && left > 0 ? left
                                                        : 0;
    core->rank = fixed + spread;
    core->first = rank - core->rank - (sb_is_shared(param) ? 0 : axes_after(signature, &list));
    if (core->first < 0 && list.items[0].may_broadcast) {
        core->first = core->rank = 0;
        core->lacking = 1;
    }
    if (core->first < 0 || (core->first > 0 && sb_is_shared(param))) {
        return refuse_axes(signature, slot);
    }
    for (int index = 0; index < core->rank; index++) {
        const sb_axis_item *item = item_at(&list, spread, index);
        const bool repeats = item->kind == SB_AXIS_ELLIPSIS && known >= 0;
        SB_TRY(match_axis(signature, slot, index, item,
                          (int8_t)(repeats ? known + index - list.variadic : SB_NO_DIM)));
    }
    if (has_ellipsis && known < 0) {
        signature->ellipsis = spread > 0 ? core->dims[list.variadic] : 0;
        signature->ellipsis_rank = spread;
    }
    sb_take_inner_axes(signature, slot);
    return SB_OK;
}

/* A count that no tensor's axes name is a dimension only once an output needs it. */
static sb_code match_count(sb_signature *signature, int slot, bool needed) {
    const char *name = sb_param_in(signature, slot)->name;
    sb_dim seen = dim_from(slot, -1, signature->options[slot - SB_SLOT_ARGS]);
    memcpy(seen.name, name, strnlen(name, sizeof seen.name - 1));
    int8_t index = (int8_t)find_dim(signature, seen.name);
    return seen.extent >= 0 && (needed || index != SB_NO_DIM) ? match_dim(signature, seen, &index)
                                                              : SB_OK;
}

sb_code sb_match_arguments(sb_signature *signature) {
    signature->dim_count = signature->ellipsis_rank = 0;
    signature->ellipsis = -1;
    for (int slot = 0; slot < signature->slot_count; slot++) {
        signature->cores[slot].first = signature->cores[slot].rank = 0;
        signature->cores[slot].lacking = 0;
        const sb_param *param = slot >= SB_SLOT_ARGS ? sb_param_in(signature, slot) : NULL;
        if (param && sb_has_tensor(signature, slot) && (param->axes || sb_is_shared(param))) {
            SB_TRY(match_tensor(signature, slot));
        }
    }
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const bool is_count = sb_param_in(signature, slot)->role == SB_ROLE_COUNT;
        SB_TRY(is_count ? match_count(signature, slot, false) : SB_OK);
    }
    if (sb_has_tensor(signature, SB_SLOT_KEYS)) {
        signature->cores[SB_SLOT_KEYS] =
            (sb_core){sb_key_batch_rank(signature), 1, .dims = {SB_NO_DIM}, .offsets = {4}};
        sb_take_inner_axes(signature, SB_SLOT_KEYS);
    }
    return SB_OK;
}

int sb_result_core_rank(const sb_signature *signature) {
    sb_axis_list list;
    sb_parse_axes(signature->op->outputs[0]->axes, &list);
    return list.variadic < 0 ? list.count : list.count - 1 + signature->ellipsis_rank;
}

sb_code sb_match_part(const sb_call *call, sb_signature *signature) {
    const int last = signature->part.rank - 1;
    sb_axis_list list;
    sb_parse_axes(signature->op->outputs[0]->axes, &list);
    sb_dim seen = dim_from(SB_SLOT_ARGS, last, signature->part.extents[last]);
    seen.source = call->region ? SB_FROM_REGION : SB_FROM_OUTPUT;
    memcpy(seen.name, list.items[0].name, sizeof seen.name);
    int8_t index = (int8_t)find_dim(signature, seen.name);
    return match_dim(signature, seen, &index);
}

/* A rule may come from a plugin, so check its results before they index our arrays. */
static sb_code follow_rule(sb_signature *signature, int slot, const sb_problem_output *ruled) {
    sb_core *core = &signature->cores[slot];
    bool valid = ruled->rank >= 0 && ruled->rank <= SB_MAX_RANK;
    for (; valid && core->rank < ruled->rank; core->rank++) {
        const sb_ruled_axis axis = ruled->axes[core->rank];
        const bool follows = axis.param >= 0 && axis.param < signature->slot_count - SB_SLOT_ARGS;
        const int from = SB_SLOT_ARGS + (follows ? axis.param : 0);
        valid = axis.index >= 0 &&
                (follows ? axis.index < signature->inner[from].rank : axis.param == -1);
        core->dims[core->rank] = SB_NO_DIM;
        core->offsets[core->rank] = 0;
        if (valid && follows && sb_has_tensor(signature, from)) {
            core->dims[core->rank] = signature->cores[from].dims[axis.index];
            core->offsets[core->rank] = signature->cores[from].offsets[axis.index];
        } else if (valid) {
            sb_dim seen =
                dim_from(from, follows ? (int)axis.index : 0,
                         follows ? signature->inner[from].extents[axis.index] : axis.index);
            seen.source = follows ? SB_FROM_ARGUMENT : SB_FROM_CONSTANT;
            SB_TRY(match_dim(signature, seen, &core->dims[core->rank]));
        }
    }
    return valid ? SB_OK
                 : SB_FAIL(SB_PLUGIN_ERROR, "%s: its rule gives %s axes that the call lacks",
                           signature->op->name, sb_name_of(signature, slot));
}

sb_code sb_match_output(sb_signature *signature, int slot, const sb_problem_output *ruled) {
    sb_core *core = &signature->cores[slot];
    sb_axis_list list;
    sb_parse_axes(sb_output_in(signature, slot)->axes, &list);
    if (list.variadic >= 0 && list.items[list.variadic].kind == SB_AXIS_OWN) {
        return follow_rule(signature, slot, ruled);
    }
    const int spread = signature->ellipsis_rank;
    const int rank = list.variadic < 0 ? list.count : list.count - 1 + spread;
    if (rank > SB_MAX_RANK) {
        return SB_FAIL(SB_BAD_VALUE, "%s: the result has %d axes; needs at most %d",
                       signature->op->name, rank, SB_MAX_RANK);
    }
    for (; core->rank < rank; core->rank++) {
        const sb_axis_item *item = item_at(&list, spread, core->rank);
        int dim = item->kind == SB_AXIS_ELLIPSIS ? signature->ellipsis + core->rank - list.variadic
                  : item->kind == SB_AXIS_NAMED  ? find_dim(signature, item->name)
                                                 : SB_NO_DIM;
        if (item->kind == SB_AXIS_NAMED && dim == SB_NO_DIM) {
            const int count = sb_param_index(signature->op, item->name);
            const bool is_count = count >= 0 && signature->op->params[count]->role == SB_ROLE_COUNT;
            SB_TRY(is_count ? match_count(signature, SB_SLOT_ARGS + count, true) : SB_OK);
            dim = find_dim(signature, item->name);
            signature->made &= ~((dim == SB_NO_DIM ? 1U : 0) << slot);
        }
        if (item->may_split && dim != SB_NO_DIM) {
            signature->dims[dim].split = SB_SPLIT_FREELY;
        }
        core->dims[core->rank] = (int8_t)dim;
        core->offsets[core->rank] = item->offset;
    }
    core->first -= core->first > 0 ? axes_after(signature, &list) : 0;
    return SB_OK;
}

void sb_take_inner_axes(sb_signature *signature, int slot) {
    const sb_layout *layout = &signature->layouts[slot];
    const sb_core *core = &signature->cores[slot];
    sb_inner *inner = &signature->inner[slot];
    inner->rank = core->rank;
    for (int axis = 0; axis < core->rank; axis++) {
        inner->extents[axis] = layout->shape.extents[core->first + axis];
        inner->strides[axis] = layout->strides[core->first + axis];
    }
}
