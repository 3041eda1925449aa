#include "../gamma_params.h"

SB_DEFINE_OP(.name = "student_t", .version = 1,
             .summary = "Draws from Student's t distribution, always finite.", SB_FLOAT_SAMPLER,
             .params = SB_PARAMS(GAMMA_DEGREES));
