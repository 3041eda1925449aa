#include <samebits/descriptor.h>

SB_DEFINE_OP(.name = "bits", .version = 1,
             .summary = "Draws raw 32-bit words from Philox4x32-10, the same ones as cuRAND. A "
                        "64-bit element takes two words, with the low one first. A narrower "
                        "element keeps the low bits of one word.",
             .form = SB_FORM_ELEMENTS, .flags = SB_OP_KEYED | SB_OP_RAW_KEY,
             .types = SB_INTEGER_TYPES, .default_type = SB_UINT32,
             .params = (const sb_param *const[]){NULL}, .outputs = SB_OUTPUTS(SB_OUTPUT("out")));
