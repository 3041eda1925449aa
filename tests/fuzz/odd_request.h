/* An op's example, with a few things changed. Every tensor has the memory that it claims. */
#pragma once

#include "bytes.h"
#include "command/calls/request.h"

request take_request(byte_source *in, sb_context *context, const sb_op *op);
/* Anything but a tensor. */
sb_value take_scalar(byte_source *in, const sb_param *param);
/* A tensor with the model's elements, and another type or shape. */
tensor *take_variant(byte_source *in, const tensor *model);
/* Mostly with its type and shape, in any layout, and with some other elements. */
tensor *take_similar(byte_source *in, const tensor *model);
layout take_layout(byte_source *in);
