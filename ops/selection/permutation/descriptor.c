#include "lanes/storage.h"
#include "ops/selection/selection_params.h"

static const char *rule(sb_shaping *call) {
    const int64_t n = call->options[0];
    if (n > MOST_ITEMS) {
        return "an n below 2^32";
    }
    return n > 0 && (uint64_t)n - 1 > sb_largest_integer(call->type) ? "a dtype that holds n - 1"
                                                                     : NULL;
}

SB_DEFINE_OP(.name = "permutation", .version = 1,
             .summary =
                 "Returns the integers below n in a uniformly random order. A batch of keys gives "
                 "an order for each key. A slice of the order costs as much as all of it.",
             .form = SB_FORM_SHAPED, .rule = rule,
             .flags = SB_OP_KEYED | SB_OP_WIDE | SB_OP_TAKES_SHAPE | SB_OP_COUNTS_SHAPE,
             .types = SB_INTEGER_TYPES, .default_type = SB_INT64,
             .outputs = SB_OUTPUTS(SB_OUTPUT("out")),
             .params = SB_PARAMS(SB_PARAM("n", "How many integers to put in order.",
                                          .role = SB_ROLE_COUNT, .flags = SB_PARAM_REQUIRED)));
