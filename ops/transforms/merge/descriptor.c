#include "../../chance_params.h"
#include "params.h"

#define TAKEN(input)                                                                               \
    .backward = SB_BACKWARD("merge_backward", SB_GRAD("grad"), SB_CHOICE("wrt", input))

SB_DEFINE_OP(.name = "merge", .version = 1,
             .summary = "Takes each element from b with probability p, and otherwise from a.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([A] = CHANCE_INPUT("a", "The values to keep.", TAKEN("a")),
                                 [B] = CHANCE_INPUT("b", "The values to put in their place.",
                                                    TAKEN("b")),
                                 [P] = CHANCE_P("The probability of taking an element from b.")));
