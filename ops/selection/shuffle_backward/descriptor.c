#include "../shuffle/params.h"
#include "ops/selection/selection_params.h"

static const char *rule(sb_shaping *call) {
    return call->inner[X].extents[call->options[AXIS]] > MOST_ITEMS ? "an axis shorter than 2^32"
                                                                    : NULL;
}

SB_DEFINE_OP(.name = "shuffle_backward", .version = 1,
             .summary = "Puts the slices that shuffle moved back in their places.",
             .form = SB_FORM_SHAPED, .rule = rule,
             .flags = SB_OP_KEYED | SB_OP_WIDE | SB_OP_BACKWARD, .draws_as = "shuffle",
             .types = ALL_TYPES, .default_type = SB_FLOAT32,
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "...")),
             .params = SB_PARAMS([X] = COPIED_GRAD("n 2", "shuffle", SB_GRAD("x")),
                                 [AXIS] = SB_PARAM("axis", "The axis that was shuffled.",
                                                   SB_ROLE_AXIS)));
