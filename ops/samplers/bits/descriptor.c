#include <samebits/descriptor.h>

SB_DEFINE_OP(.name = "bits", .version = 1,
             .summary = "Raw Philox4x32-10 words, equal to cuRAND's. A 64-bit element takes two, "
                        "low first; a narrower one keeps the low bits of one.",
             .form = SB_FORM_ELEMENTS, .flags = SB_OP_KEYED | SB_OP_RAW_KEY,
             .types = SB_INTEGER_TYPES, .default_type = SB_UINT32,
             .params = (const sb_param *const[]){NULL}, .outputs = SB_OUTPUTS(SB_OUTPUT("out")));
