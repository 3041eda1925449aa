#include <samebits/descriptor.h>

SB_DEFINE_OP(.name = "fold_in", .version = 1,
             .summary = "Derives a new key from each key and an integer or a string.",
             .form = SB_FORM_KEYS, .flags = SB_OP_KEYED | SB_OP_RAW_KEY, .types = SB_KEY_TYPES,
             .default_type = SB_UINT32,
             .params = SB_PARAMS(SB_PARAM(
                     .name = "data",
                     .summary = "A string, an integer, or a tensor of integers that broadcasts "
                                "with the batch of keys. Integers are taken modulo 2^64.",
                     .precision = SB_PRECISION_INT64,
                     .flags = SB_PARAM_REQUIRED | SB_PARAM_TAKES_TEXT, SB_EXAMPLE(-100, 100))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "4")));
