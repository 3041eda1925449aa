/* Element types: their sizes, names and DLPack codes. */
#ifndef SAMEBITS_TYPES_H
#define SAMEBITS_TYPES_H

#include <dlpack/dlpack.h>
#include <stdbool.h>

#include "op.h"

/* kDLBool, which headers before DLPack 0.8 lack. */
enum { SB_DL_BOOL = 6 };

typedef struct sb_type_info {
    const char *name;
    DLDataType dtype;
} sb_type_info;

static inline const sb_type_info *sb_describe_type(sb_type type) {
    static const sb_type_info table[SB_TYPE_COUNT] = {
        {"bool", {SB_DL_BOOL, 8, 1}},     {"int8", {kDLInt, 8, 1}},
        {"int16", {kDLInt, 16, 1}},       {"int32", {kDLInt, 32, 1}},
        {"int64", {kDLInt, 64, 1}},       {"uint8", {kDLUInt, 8, 1}},
        {"uint16", {kDLUInt, 16, 1}},     {"uint32", {kDLUInt, 32, 1}},
        {"uint64", {kDLUInt, 64, 1}},     {"float16", {kDLFloat, 16, 1}},
        {"bfloat16", {kDLBfloat, 16, 1}}, {"float32", {kDLFloat, 32, 1}},
        {"float64", {kDLFloat, 64, 1}}};
    return &table[type];
}

static inline int sb_type_size(sb_type type) {
    return sb_describe_type(type)->dtype.bits / 8;
}

static inline bool sb_type_in(sb_type type, uint32_t set) {
    return (SB_TYPE_BIT(type) & set) != 0;
}

static inline bool sb_same_dtype(DLDataType a, DLDataType b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

/* SB_TYPE_COUNT for a dtype that we do not know. */
static inline sb_type sb_type_of(DLDataType dtype) {
    for (int type = SB_TYPE_COUNT - 1; type >= 0; type--) {
        if (sb_same_dtype(sb_describe_type((sb_type)type)->dtype, dtype)) {
            return (sb_type)type;
        }
    }
    return SB_TYPE_COUNT;
}

#endif
