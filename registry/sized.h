/* Structs that start with their size, and may come from an older or a newer header than ours. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a struct has all fields of the first release, of which `last` is the last. A field that
 * is added later may be touched only where struct_size covers it. */
#define SB_IS_WHOLE(record, last)                                                                  \
    ((record)->struct_size >=                                                                      \
     offsetof(__typeof__(*(record)), last) + sizeof(__typeof__((record)->last)))

/* Whether it also asks for nothing that we would miss: any field past ours is zero. */
#define SB_IS_READABLE(record, last)                                                               \
    (SB_IS_WHOLE(record, last) && sb_is_zero_from(record, sizeof *(record), (record)->struct_size))

static inline bool sb_is_zero_from(const void *record, size_t begin, size_t end) {
    enum { LARGEST_STRUCT = 4096 }; /* any more is a size that was never set */
    while (begin < end && end <= LARGEST_STRUCT && ((const char *)record)[begin] == 0) {
        begin++;
    }
    return begin >= end;
}
