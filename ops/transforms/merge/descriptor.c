#include "../../chance_params.h"
#include "params.h"

#define TAKEN(input)                                                                               \
    .backward = SB_BACKWARD("merge_backward", SB_GRAD("grad"), SB_CHOICE("wrt", input))

SB_DEFINE_OP(.name = "merge", .version = 1, .summary = "b with probability p, else a.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([A] = CHANCE_INPUT("a", "The values to keep.", TAKEN("a")),
                                 [B] = CHANCE_INPUT("b", "The values to put in their place.",
                                                    TAKEN("b")),
                                 [P] = CHANCE_P("The probability of b.")));
