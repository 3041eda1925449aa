#include "../gamma_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "student_t", .version = 1,
             .summary = "Draws from Student's t distribution. Every draw is finite.",
             SB_FLOAT_SAMPLER, .params = SB_PARAMS([DF] = GAMMA_DEGREES("student_t")));
