/* Transposes a square matrix that lies in registers. */
#pragma once

#include "lanes/lanes.h"

/* A shuffle needs constants, so these list source(lane, width) for every lane and width. */
#define SB_SOURCES_2(source, width, at)                                                            \
    source(at, width) % (2 * SB_LANES), source((at) + 1, width) % (2 * SB_LANES)
#define SB_SOURCES_4(source, width, at)                                                            \
    SB_SOURCES_2(source, width, at), SB_SOURCES_2(source, width, (at) + 2)
#define SB_SOURCES_8(source, width, at)                                                            \
    SB_SOURCES_4(source, width, at), SB_SOURCES_4(source, width, (at) + 4)
#if SB_LANES == 16
#define SB_SOURCES(source, width) SB_SOURCES_8(source, width, 0), SB_SOURCES_8(source, width, 8)
#elif SB_LANES == 8
#define SB_SOURCES(source, width) SB_SOURCES_8(source, width, 0)
#elif SB_LANES == 4
#define SB_SOURCES(source, width) SB_SOURCES_4(source, width, 0)
#else
#define SB_SOURCES(source, width) SB_SOURCES_2(source, width, 0)
#endif

/* Each lane takes the lane numbered source(lane, width), where those of b follow those of a. The
 * width is a power of two below SB_LANES. */
#if SB_LANES == 1
#define SB_PICK_LANES(a, b, source, width) ((void)(b), (void)(width), (a))
#else
#define SB_PICK_LANES(a, b, source, width)                                                         \
    ((width) == 1   ? __builtin_shufflevector(a, b, SB_SOURCES(source, 1))                         \
     : (width) == 2 ? __builtin_shufflevector(a, b, SB_SOURCES(source, 2))                         \
     : (width) == 4 ? __builtin_shufflevector(a, b, SB_SOURCES(source, 4))                         \
                    : __builtin_shufflevector(a, b, SB_SOURCES(source, 8)))
#endif

/* Of each pair of blocks that are `width` lanes wide: a's left one and then b's, or the right ones.
 */
#define SB_LEFT_BLOCKS(lane, width) ((lane) + ((lane) / (width) % 2) * (SB_LANES - (width)))
#define SB_RIGHT_BLOCKS(lane, width) (SB_LEFT_BLOCKS(lane, width) + (width))

/* Each of the `count` registers is a row, whose entries are SB_LANES / count lanes wide. A round
 * swaps the two off-diagonal blocks of every square of one size. */
SB_INLINE void sb_transpose(sb_real *rows, int count) {
    SB_UNROLL
    for (int round = 0; round < __builtin_ctz(count); round++) {
        const int distance = 1 << round, width = SB_LANES / count * distance;
        SB_UNROLL
        for (int i = 0; i < count; i++) {
            if (!(i & distance)) {
                /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it cannot fold ctz. */
                const sb_real upper = rows[i], lower = rows[i + distance];
                rows[i] = SB_PICK_LANES(upper, lower, SB_LEFT_BLOCKS, width);
                rows[i + distance] = SB_PICK_LANES(upper, lower, SB_RIGHT_BLOCKS, width);
            }
        }
    }
}
