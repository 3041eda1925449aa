/* What the descriptors of batch norm and of its backward op share. */
#pragma once

#include <samebits/descriptor.h>

#define CHANNEL_OP(op_flags)                                                                       \
    .version = 1, .form = SB_FORM_SHAPED, .flags = (op_flags), .types = SB_FLOAT_TYPES,            \
    .default_type = SB_FLOAT32

#define VALUE_AXES "samples,channels,area"
#define VALUES(name, summary)                                                                      \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED,           \
             .axes = VALUE_AXES, .types = SB_FLOAT_TYPES, SB_EXAMPLE(-3, 5, .axes = "3 2 n"))

/* `need` is SB_PARAM_REQUIRED or SB_PARAM_OPTIONAL. */
#define PER_CHANNEL(name, summary, need, example_sets)                                             \
    SB_PARAM(name, summary, SB_ROLE_TENSOR, .flags = (need) | SB_PARAM_SHARED, .axes = "channels", \
             .types = SB_FLOAT_TYPES, SB_EXAMPLE(0.25, 2, example_sets, .axes = "2"))

#define CHANNEL_WEIGHT PER_CHANNEL("weight", "The scale of each channel.", SB_PARAM_OPTIONAL, 1)
#define CHANNEL_OUTPUT(name) SB_OUTPUT(name, "channels", SB_OUTPUT_WIDENED)
