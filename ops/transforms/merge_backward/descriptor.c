#include "../../backward_params.h"
#include "../../chance_params.h"
#include "params.h"

SB_DEFINE_OP(
        .name = "merge_backward",
        .summary =
            "Returns the gradient where merge took its element from one input, and 0 elsewhere.",
        ELEMENT_OP(SB_OP_KEYED | SB_OP_BACKWARD), .draws_as = "merge",
        .params = SB_PARAMS([GRAD] = ARRIVING_GRAD,
                            [P] = CHANCE_P("The probability of taking an element from b."),
                            [WRT] = SB_PARAM("wrt", "The input whose gradient is wanted.",
                                             SB_ROLE_CHOICE, .choices = SB_CHOICES("a", "b"))));
