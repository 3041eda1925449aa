#include "../id_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "id_uniform", .version = 1,
             .summary = "Gives each id a uniform draw from (0, 1] that depends only on the id and "
                        "the seeds. With one seed, it has the bits of DGL GraphBolt's GPU sampler.",
             .form = SB_FORM_ELEMENTS, .types = SB_TYPE_BIT(SB_FLOAT32), .default_type = SB_FLOAT32,
             .params = SB_PARAMS([IDS] = SB_PARAM("ids",
                                                  "The ids, which are integers taken modulo 2^64.",
                                                  SB_ROLE_PARAMETER, SB_PRECISION_INT64,
                                                  SB_PARAM_REQUIRED, SB_EXAMPLE(0, 127)),
                                 [SEED] = ID_SEED_PARAMS),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out")));
