#include "../../backward_params.h"
#include "../../chance_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "merge_backward",
             .summary = "The gradient where merge took one input, else 0.",
             ELEMENT_OP(SB_OP_KEYED | SB_OP_BACKWARD), .draws_as = "merge",
             .params = SB_PARAMS([GRAD] = ARRIVING_GRAD, [P] = CHANCE_P("The probability of b."),
                                 [WRT] = SB_PARAM("wrt", "That input.", SB_ROLE_CHOICE,
                                                  .choices = SB_CHOICES("a", "b"))));
