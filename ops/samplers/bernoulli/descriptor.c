#include "../../chance_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "bernoulli", .version = 1,
             .summary = "Draws 1 with probability p, and otherwise 0.", .form = SB_FORM_ELEMENTS,
             .flags = SB_OP_KEYED,
             .types = SB_TYPE_BIT(SB_BOOL) | SB_INTEGER_TYPES | SB_FLOAT_TYPES,
             .default_type = SB_BOOL,
             .params = SB_PARAMS([P] = CHANCE_P("The probability of a 1.")),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out")));
