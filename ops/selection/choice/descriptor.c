#include "ops/selection/explain_weights.h"
#include "ops/selection/selection_params.h"
#include "params.h"

#define DRAWN_INDICES                                                                              \
    SB_BACKWARD_WITH(SB_SELF, SB_BINDINGS(SB_EXTENT("source", "source", 0)), .keeps_type = 1)

static const sb_param source = {sizeof(sb_param),
                                "source",
                                "An integer n to draw from range(n), or a tensor to draw from its "
                                "first axis. By default, n is the number of weights.",
                                .precision = SB_PRECISION_INT64,
                                .flags = SB_PARAM_OPTIONAL | SB_PARAM_SHARED | SB_PARAM_COPIED,
                                .backward = SB_BACKWARD("scatter_add", SB_GRAD("x"),
                                                        SB_RESULT("indices", DRAWN_INDICES),
                                                        SB_OWN_SHAPE("size")),
                                .axes = "items,...",
                                SB_EXAMPLE(0, 120, .axes = "m 2")};

static const sb_param weights = {
    sizeof(sb_param),
    "weights",
    "A weight for each item, or the choice_table of such weights. They need not sum to 1.",
    .flags = SB_PARAM_OPTIONAL | SB_PARAM_SHARED,
    .axes = "*",
    SB_EXAMPLE(0.01, 4, .sets = 2, .axes = "m"),
    WEIGHTS_FIELDS};

static const sb_param replace = {sizeof(sb_param), "replace",
                                 "Whether an item can be drawn more than once. If not, the "
                                 "successive draws of one key fill the result in row-major order.",
                                 .role = SB_ROLE_FLAG, .default_value = 1};

/* How many weights a tensor or a table has, or -1 where it is neither. */
static int64_t count_weights(const DLTensor *given) {
    const bool is_table = given->ndim == 3 && given->shape[0] == 2 && given->shape[2] == 2 &&
                          sb_type_of(given->dtype) == SB_INT32;
    return is_table ? given->shape[1] : given->ndim == 1 ? given->shape[0] : -1;
}

static const char *check(const sb_value *args) {
    const DLTensor *items = args[SOURCE].kind == SB_TENSOR ? args[SOURCE].as.tensor : NULL;
    if (items && items->ndim == 0) {
        return "a source that is an integer, or a tensor with an axis";
    }
    const double n = items ? (double)items->shape[0] : sb_scalar_of(args[SOURCE]);
    if (n < 0 || n > (double)SB_MAX_ELEMENTS) {
        return "a source from 0 to 2^48";
    }
    if (args[WEIGHTS].kind != SB_TENSOR) {
        return args[SOURCE].kind == SB_NONE ? "a source or weights" : NULL;
    }
    const int64_t count = count_weights(args[WEIGHTS].as.tensor);
    if (count < 0 || count > MOST_ITEMS) {
        return "one axis of fewer than 2^32 weights, or a choice_table";
    }
    return n < (double)count || n > (double)count ? "as many weights as the source has items"
                                                  : NULL;
}

static const char *rule(sb_shaping *call) {
    if (call->inner[SOURCE].rank == 0 && !sb_type_in(call->type, SB_INTEGER_TYPES)) {
        return "an integer dtype, or a tensor as the source";
    }
    return !call->options[REPLACE] && call->full_count > MOST_ITEMS
               ? "fewer than 2^32 draws without replacement"
               : NULL;
}

static bool explain(sb_inquiry *inquiry) {
    return explain_weights(inquiry, SB_SLOT_ARGS + WEIGHTS,
                           inquiry->read(inquiry, SB_SLOT_ARGS + REPLACE, 0) != 0);
}

SB_DEFINE_OP(.name = "choice", .version = 1,
             .summary =
                 "Draws items, either uniformly or by weight. The result's shape is `shape`, "
                 "followed by the shape of one item. An item with a weight of 0 is never drawn.",
             .form = SB_FORM_SHAPED, .check = check, .rule = rule,
             .flags = SB_OP_KEYED | SB_OP_WIDE | SB_OP_TAKES_SHAPE, .types = ALL_TYPES,
             .default_type = SB_INT64, .outputs = SB_OUTPUTS(SB_OUTPUT("out", "...")),
             .params = SB_PARAMS([SOURCE] = &source, [WEIGHTS] = &weights, [REPLACE] = &replace),
             .needs = "an item that can be drawn (a zero weight cannot); without replacement, one "
                      "for each draw; and a dtype that holds every index",
             .explain = explain);
