#include "example.h"

#include <math.h>
#include <samebits/example.h>
#include <stdlib.h>
#include <string.h>

/* What bfloat16 and float16 both hold: 8 significant bits, and nothing below 2^-24. */
enum { EXACT_BITS = 8, LOWEST_EXPONENT = -24 };
/* A tensor's elements are picked from a pool of this many, because encoding each one would take
 * longer than running the op. */
enum { POOL_SIZE = 256 };

uint64_t next_random(uint64_t *state) {
    uint64_t mixed = *state += UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ mixed >> 31;
}

static double next_fraction(uint64_t *state) {
    return ldexp((double)(next_random(state) >> 40), -24);
}

bool is_copied(const sb_param *param) {
    return param->flags & SB_PARAM_COPIED;
}

bool is_numeric(const sb_param *param) {
    return (param->role == SB_ROLE_PARAMETER && !is_copied(param)) ||
           param->role == SB_ROLE_WEIGHTS || param->role == SB_ROLE_UPSTREAM;
}

bool is_joint(const sb_op *op) {
    return op->flags & SB_OP_JOINT;
}

bool takes_shape(const sb_op *op) {
    return op->form == SB_FORM_ELEMENTS ||
           ((op->flags & SB_OP_TAKES_SHAPE) && !(op->flags & SB_OP_COUNTS_SHAPE));
}

bool is_shared(const sb_param *param) {
    return param->flags & SB_PARAM_SHARED;
}

bool follows_keys(const sb_param *param) {
    return param && param->axes && strpbrk(param->axes, ".*") && !is_shared(param);
}

int count_core_axes(const sb_param *param) {
    int count = param->axes != NULL;
    for (const char *letter = param->axes; letter && *letter; letter++) {
        count += *letter == ',';
    }
    return count;
}

bool has_space(const sb_op *op) {
    const sb_param *first = op->params[0];
    return op->form != SB_FORM_KEYS &&
           (op->form != SB_FORM_SHAPED || takes_shape(op) ||
            (first && first->role == SB_ROLE_INPUT && !is_shared(first) && !follows_keys(first)));
}

shape shape_of(const recipe *from) {
    shape whole = from->space;
    if (is_joint(from->op)) {
        whole.extents[whole.rank++] = from->columns;
    }
    return whole;
}

/* How many values of a flag or choice the examples try. It is 1 for any other parameter, and for
 * one that belongs to neither set of examples. */
static uint32_t radix_of(const sb_param *param) {
    uint32_t choices = 0;
    while (param->choices && param->choices[choices]) {
        choices++;
    }
    const bool is_flag = param->role == SB_ROLE_FLAG || param->role == SB_ROLE_GRADIENT;
    return sb_example_of(param).sets > 3 ? 1 : choices ? choices : is_flag ? 2 : 1;
}

uint32_t variant_count(const sb_op *op) {
    uint32_t count = 4;
    for (int i = 0; op->params[i]; i++) {
        count *= radix_of(op->params[i]);
    }
    return count;
}

recipe recipe_of(const sb_op *op, sb_type type, uint32_t variant, shape space, int64_t columns) {
    space = has_space(op) || (op->flags & SB_OP_KEYED) ? space : RANK_0;
    return (recipe){op,
                    type,
                    space,
                    columns,
                    .set = 1 + variant % 2,
                    .tensors = variant / 2 % 2 ? UINT32_MAX : 0,
                    .options = variant / 4,
                    .key_rank = has_space(op) ? 0 : space.rank,
                    .seed = variant};
}

static double next_in_range(const sb_param *param, uint64_t *state) {
    return sb_example_of(param).low +
           next_fraction(state) * (sb_example_of(param).high - sb_example_of(param).low);
}

static double next_value(const recipe *from, const sb_param *param, uint64_t *state) {
    const double low = sb_example_of(param).low, high = sb_example_of(param).high;
    if (sb_example_of(param).kind == SB_EXAMPLE_LABEL) {
        return floor(next_fraction(state) * (double)from->columns);
    }
    if (param->precision == SB_PRECISION_INT64 || param->role == SB_ROLE_COUNT) {
        return low + floor(next_fraction(state) * (high - low + 1));
    }
    const double value = next_in_range(param, state);
    const double step = ldexp(1, (int)fmax(logb(value) + 1 - EXACT_BITS, LOWEST_EXPONENT));
    const double below = floor(value / step) * step;
    return below >= low ? below : fmin(below + step, high);
}

/* An op that cannot return float32, such as stochastic_round, rounds its input. That input needs
 * more bits than the result has. */
static bool is_narrowed(const sb_op *op, const sb_param *param) {
    return param->role == SB_ROLE_INPUT && op->form == SB_FORM_ELEMENTS &&
           !sb_type_in(SB_FLOAT32, op->types);
}

/* A shaped op's first input gives the call its type. */
static sb_type type_for(const recipe *from, const sb_param *param) {
    const bool integral = param->precision == SB_PRECISION_INT64;
    const uint32_t fitting = integral ? 0 : SB_FLOAT_TYPES;
    const bool leads = from->op->form == SB_FORM_SHAPED && param == from->op->params[0] &&
                       (param->role == SB_ROLE_INPUT || is_copied(param));
    const sb_type type = leads || (sb_type_in(from->type, fitting) && !is_narrowed(from->op, param))
                             ? from->type
                         : integral ? SB_INT64
                                    : SB_FLOAT32;
    return !param->types || sb_type_in(type, param->types) ? type
                                                           : (sb_type)__builtin_ctz(param->types);
}

/* Each run along the last axis rises from the low end of the range to the high one, in uneven
 * steps. */
static tensor *new_offsets(const sb_param *param, sb_type type, shape of, uint64_t *state) {
    tensor *offsets = new_tensor(HOST, type, of);
    const int64_t length = of.extents[of.rank - 1];
    double offset = 0;
    for (int64_t i = 0; i < offsets->count; i++) {
        const double left = (double)(length - i % length);
        const double step =
            floor(next_fraction(state) * 2 * (sb_example_of(param).high - offset) / left);
        offset = i % length == 0 ? sb_example_of(param).low
                 : left > 1      ? offset + step
                                 : sb_example_of(param).high;
        store_element(type, offsets->dl.data, i, encode_element(type, offset));
    }
    return offsets;
}

static tensor *new_values(const recipe *from, const sb_param *param, shape of, uint64_t *state) {
    const bool narrowed = is_narrowed(from->op, param);
    const sb_type type = type_for(from, param);
    if (sb_example_of(param).kind == SB_EXAMPLE_OFFSETS) {
        return new_offsets(param, type, of, state);
    }
    tensor *values = new_tensor(HOST, type, of);
    uint64_t pool[POOL_SIZE];
    for (int i = 0; i < POOL_SIZE && i < values->count; i++) {
        pool[i] = encode_element(type, narrowed ? next_in_range(param, state)
                                                : next_value(from, param, state));
    }
    for (int64_t i = 0; i < values->count; i++) {
        store_element(type, values->dl.data, i,
                      pool[i < POOL_SIZE ? (uint64_t)i : next_random(state) % POOL_SIZE]);
    }
    return values;
}

/* Uneven, and on the coarsest grid that keeps them apart, so that a few are exact in any type. */
static tensor *new_edges(const sb_param *param, int64_t columns, uint64_t *state) {
    tensor *edges = new_tensor(HOST, SB_FLOAT32, SHAPE(columns + 1));
    const double width = (sb_example_of(param).high - sb_example_of(param).low) / (double)columns;
    const double step = ldexp(1, ilogb(width) - 2);
    for (int64_t i = 0; i <= columns; i++) {
        const double jitter = i > 0 && i < columns ? next_fraction(state) / 2 : 0;
        const double edge = sb_example_of(param).low + ((double)i + jitter) * width;
        ((float *)edges->dl.data)[i] = (float)(floor(edge / step) * step);
    }
    return edges;
}

static tensor *new_keys(const recipe *from, uint64_t *state) {
    shape of = from->space;
    of.rank = from->key_rank;
    of.extents[of.rank++] = 4;
    tensor *keys = new_tensor(HOST, SB_UINT32, of);
    for (int64_t i = 0; i < keys->count; i++) {
        store_element(SB_UINT32, keys->dl.data, i, next_random(state));
    }
    return keys;
}

static int64_t extent_named(const recipe *from, const char *name) {
    if (*name == 'm' && count_of(from->space) > from->columns) {
        return count_of(from->space);
    }
    return *name == 'm' || *name == 'n' ? from->columns : strtoll(name, NULL, 10);
}

static shape shape_for(const recipe *from, const sb_param *param) {
    shape of = is_shared(param) || param->role == SB_ROLE_SIZES ? RANK_0 : from->space;
    const char *axes = sb_example_of(param).axes;
    for (const char *own = axes ? NULL : param->axes; own && of.rank < SB_MAX_RANK;) {
        of.extents[of.rank++] = *own >= '0' && *own <= '9' ? strtoll(own, NULL, 10) : from->columns;
        own = strchr(own, ',') ? strchr(own, ',') + 1 : NULL;
    }
    while (axes && *(axes += strspn(axes, " ")) && of.rank < SB_MAX_RANK) {
        of.extents[of.rank++] = extent_named(from, axes);
        axes += strcspn(axes, " ");
    }
    return of;
}

static sb_value numeric_argument(const recipe *from, int index, uint64_t *state) {
    const sb_param *param = from->op->params[index];
    /* Where a row op has no input, its first parameter gives the rows. */
    if ((from->tensors >> index & 1) || (index == 0 && from->op->form == SB_FORM_ROWS)) {
        return VALUE(new_values(from, param, shape_for(from, param), state));
    }
    if ((param->flags & SB_PARAM_TAKES_TEXT) && from->set == 2) {
        return VALUE("a text that is longer than a block, with a µ");
    }
    const double value = next_value(from, param, state);
    return param->precision == SB_PRECISION_INT64 ? VALUE((int64_t)value) : VALUE(value);
}

/* Whether the call's type holds the indices below a count. */
static bool can_index(const recipe *from, int64_t count) {
    return sb_type_in(from->type, SB_INTEGER_TYPES) &&
           ilogb((double)count + 1) < 8 * sb_type_size(from->type) - 1;
}

/* If a shaped op's count has a range of examples, it is not an extent. It is some other number,
 * such as that of the steps in linear_fit. */
static int64_t count_argument(const recipe *from, const sb_param *param, uint64_t *state) {
    if (from->op->form == SB_FORM_SHAPED && sb_example_of(param).high > 0) {
        return (int64_t)next_value(from, param, state);
    }
    const bool too_many = (from->op->flags & SB_OP_COUNTS_SHAPE) && !can_index(from, from->columns);
    return too_many ? INT8_MAX : from->columns;
}

static sb_value sizes_argument(const recipe *from, const sb_param *param) {
    shape *sizes = scratch(sizeof *sizes);
    *sizes = shape_for(from, param);
    return sb_sizes_value(sizes->extents, (size_t)sizes->rank);
}

/* An integer stands for that many indices, which need a type that holds them. */
static sb_value copied_argument(const recipe *from, const sb_param *param, uint64_t *state) {
    const shape of = shape_for(from, param);
    const bool counts = !(from->tensors & 1) && can_index(from, of.extents[0]);
    return counts ? VALUE(of.extents[0]) : VALUE(new_values(from, param, of, state));
}

static sb_value argument_of(const recipe *from, int index, uint32_t option, uint64_t *state) {
    const sb_param *param = from->op->params[index];
    if (param->role == SB_ROLE_PARAMETER && is_copied(param)) {
        return copied_argument(from, param, state);
    }
    switch (param->role) {
    case SB_ROLE_SIZES:
        return sizes_argument(from, param);
    case SB_ROLE_INPUT:
    case SB_ROLE_COLUMNS:
    case SB_ROLE_TENSOR:
        return VALUE(new_values(from, param, shape_for(from, param), state));
    case SB_ROLE_EDGES:
        return VALUE(new_edges(param, from->columns, state));
    case SB_ROLE_COUNT:
        return VALUE(count_argument(from, param, state));
    case SB_ROLE_AXIS:
        return VALUE((int64_t)param->default_value);
    default:
        return is_numeric(param) ? numeric_argument(from, index, state) : VALUE(option);
    }
}

/* An op may allow a flag with only some of its choices. */
static void clear_refused_flags(const sb_op *op, request *example) {
    sb_value args[SB_MAX_PARAMS];
    for (int i = 0; op->params[i]; i++) {
        args[i] = example->args[i].value;
    }
    for (int i = 0; op->check && op->params[i]; i++) {
        if (op->params[i]->role == SB_ROLE_FLAG && op->check(args)) {
            args[i] = example->args[i].value = VALUE(0);
        }
    }
}

request make_example(const recipe *from) {
    const sb_op *op = from->op;
    request example = {op->name, .version = op->version, .dtype = DTYPE(from->type),
                       .shape = takes_shape(op) ? shape_of(from) : RANK_0};
    uint64_t state = from->seed;
    for (int word = 0; word < 4; word++) {
        example.key.words[word] = (uint32_t)next_random(&state);
    }
    example.keys = from->key_rank > 0 ? new_keys(from, &state) : NULL;
    uint32_t options = from->options;
    for (int i = 0; op->params[i]; i++) {
        const sb_param *param = op->params[i];
        if (!sb_example_of(param).sets || (sb_example_of(param).sets & from->set)) {
            example.args[i] =
                (argument){param->name, argument_of(from, i, options % radix_of(param), &state)};
        }
        options /= radix_of(param);
    }
    clear_refused_flags(op, &example);
    return example;
}

request move_request(layout order, DLDevice device, const request *from) {
    request moved = *from;
    moved.keys = from->keys ? copy_tensor(order, device, from->keys) : NULL;
    moved.output_layout = order;
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        const tensor *given = tensor_in(from->args[i].value);
        if (given) {
            moved.args[i].value = VALUE(copy_tensor(order, device, given));
        }
    }
    return moved;
}
