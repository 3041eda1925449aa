/* Reads the attributes of an ONNX node. */
#pragma once

#include "named_call.h"
#include "onnx_runtime.h"

/* An argument's value, and the storage that it points into. Free `text`, also after a failure. */
typedef struct {
    sb_value value;
    span text;
    DLTensor list;
    int64_t length, items[SB_MAX_RANK];
} onnx_attribute;

int64_t read_integer(const OrtKernelInfo *info, const char *name, int64_t otherwise);
float read_real(const OrtKernelInfo *info, const char *name, float otherwise);
/* Allocates the text, or leaves it alone where there is none. False means no memory. */
bool read_text(const OrtKernelInfo *info, const char *name, span *text);
bool read_attribute(named_call *named, const OrtKernelInfo *info, span name, onnx_attribute *into);

/* False unless the text is a decimal number below 2^64. It must end in a zero byte. */
bool parse_unsigned(span text, uint64_t *number);
