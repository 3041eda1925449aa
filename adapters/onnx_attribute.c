#include "onnx_attribute.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

int64_t read_integer(const OrtKernelInfo *info, const char *name, int64_t otherwise) {
    int64_t value = 0;
    return succeeded(ort->KernelInfoGetAttribute_int64(info, name, &value)) ? value : otherwise;
}

float read_real(const OrtKernelInfo *info, const char *name, float otherwise) {
    float value = 0;
    return succeeded(ort->KernelInfoGetAttribute_float(info, name, &value)) ? value : otherwise;
}

bool read_text(const OrtKernelInfo *info, const char *name, span *text) {
    size_t size = 0;
    if (!succeeded(ort->KernelInfoGetAttribute_string(info, name, NULL, &size))) {
        return true;
    }
    char *bytes = malloc(size);
    *text = (span){bytes, size - 1};
    return bytes && succeeded(ort->KernelInfoGetAttribute_string(info, name, bytes, &size));
}

/* ONNX Runtime reads an attribute of any other type as an empty list. */
static bool is_no_list(const OrtKernelInfo *info, const char *name) {
    float real = 0;
    size_t reals = 0, bytes = 0;
    return succeeded(ort->KernelInfoGetAttribute_float(info, name, &real)) ||
           succeeded(ort->KernelInfoGetAttribute_string(info, name, NULL, &bytes)) ||
           (succeeded(ort->KernelInfoGetAttributeArray_float(info, name, NULL, &reals)) &&
            reals > 0);
}

/* One integer is a list of one. */
static bool read_list(const OrtKernelInfo *info, const char *name, onnx_attribute *into) {
    const bool is_one = succeeded(ort->KernelInfoGetAttribute_int64(info, name, into->items));
    size_t count = is_one ? 1 : SB_MAX_RANK;
    const bool found =
        is_one ||
        (!is_no_list(info, name) &&
         succeeded(ort->KernelInfoGetAttributeArray_int64(info, name, into->items, &count)));
    into->length = (int64_t)count;
    into->list = (DLTensor){into->items, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &into->length};
    into->value = sb_tensor_value(&into->list);
    return found;
}

bool parse_unsigned(span text, uint64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoull(text.bytes, &end, 10);
    return isdigit((unsigned char)text.bytes[0]) && !errno && end == text.bytes + text.length;
}

/* The host's locale may write a comma for the point. */
static bool parse_real(span text, sb_value *value) {
    char *end = NULL;
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) {
        return false;
    }
    *value = sb_float_value(strtod_l(text.bytes, &end, plain));
    freelocale(plain);
    return text.length > 0 && end == text.bytes + text.length;
}

/* ONNX has no attribute for a float64 or a uint64, so those are written in decimal. */
static bool parse_text(const sb_param *param, onnx_attribute *into) {
    if (!param || param->choices || (param->flags & SB_PARAM_TAKES_TEXT)) {
        into->value = sb_text_value(into->text.bytes, into->text.length);
        return true;
    }
    into->value = (sb_value){SB_UINT};
    return parse_unsigned(into->text, &into->value.as.unsigned_integer) ||
           parse_real(into->text, &into->value);
}

static bool read_scalar(const sb_param *param, const OrtKernelInfo *info, const char *name,
                        onnx_attribute *into) {
    int64_t integer = 0;
    float real = 0;
    if (succeeded(ort->KernelInfoGetAttribute_int64(info, name, &integer))) {
        into->value = sb_int_value(integer);
        return true;
    }
    if (succeeded(ort->KernelInfoGetAttribute_float(info, name, &real))) {
        into->value = sb_float_value((double)real);
        return true;
    }
    return into->text.bytes && parse_text(param, into);
}

bool read_attribute(named_call *named, const OrtKernelInfo *info, span name, onnx_attribute *into) {
    char own[128];
    (void)snprintf(own, sizeof own, "%.*s", (int)name.length, name.bytes);
    if (!read_text(info, own, &into->text)) {
        return refuse_call(named, SB_NO_MEMORY, "out of memory");
    }
    const bool is_list = takes_list(named, name);
    return (is_list ? read_list(info, own, into)
                    : read_scalar(param_named(named, name), info, own, into)) ||
           refuse_call(named, SB_BAD_TYPE, "the attribute %s is missing or invalid; needs %s", own,
                       is_list ? "at most 32 integers" : "a number, or a text where it takes one");
}
