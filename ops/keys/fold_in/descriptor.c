#include <samebits/descriptor.h>

SB_DEFINE_OP(.name = "fold_in", .version = 1,
             .summary = "A new key from each key and an integer or a text.", .form = SB_FORM_KEYS,
             .flags = SB_OP_KEYED | SB_OP_RAW_KEY, .types = SB_KEY_TYPES, .default_type = SB_UINT32,
             .params = SB_PARAMS(
                 SB_PARAM(.name = "data",
                          .summary =
                              "An integer, modulo 2^64; integers that broadcast with the batch of "
                              "keys; or a text.",
                          .precision = SB_PRECISION_INT64,
                          .flags = SB_PARAM_REQUIRED | SB_PARAM_TAKES_TEXT, SB_EXAMPLE(-100, 100))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "4")));
