#include <samebits/descriptor.h>

SB_DEFINE_OP(.name = "split", .version = 1,
             .summary = "Derives n new keys from each key. Key number i does not depend on n.",
             .form = SB_FORM_KEYS, .flags = SB_OP_KEYED | SB_OP_RAW_KEY | SB_OP_COUNTS_SHAPE,
             .types = SB_KEY_TYPES, .default_type = SB_UINT32,
             .params = SB_PARAMS(SB_PARAM(.name = "n",
                                          .summary = "How many keys to derive from each.",
                                          .role = SB_ROLE_COUNT, .flags = SB_PARAM_REQUIRED)),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "4")));
