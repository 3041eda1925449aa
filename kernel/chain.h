/* What a kernel of the chain driver is written against, in place of kernel.h. Each lane owns a row,
 * and reads, draws and writes any of its columns on demand. */
#pragma once

#include "kernel.h"
#include "kernel/drivers/place.h"

/* Philox makes SB_LIMBS blocks at once, so lanes are dealt out to this many groups in turn. */
enum { SB_CHAIN_GROUPS = SB_LANES > 1 && SB_BITS == 32 ? 2 : 1 };

/* How many columns of a row a driver keeps two values for. A GPU thread has no room. */
enum { SB_KEPT_COLUMNS = SB_BY_BACKEND(1024, 0) };

typedef struct {
    sb_args args; /* for options, the type, the columns, and the lanes that are still valid */
    const sb_operand *output;
    const sb_job *job; /* on the CPU, for its interrupt */
    int rows;          /* the lanes past these repeat the last row, and write nothing */
    int64_t output_offsets[SB_LANES], offsets[SB_MAX_PARAMS][SB_LANES];
    uint64_t seeds[SB_CHAIN_GROUPS][SB_LIMBS], streams[SB_CHAIN_GROUPS][SB_LIMBS];
    uint64_t logical[SB_CHAIN_GROUPS][SB_LIMBS]; /* the index of the row's first column */
    sb_real kept[SB_KEPT_COLUMNS + 1][2];
} sb_chain;

SB_INLINE const char *sb_chain_address(const sb_chain *chain, int param, int lane, int64_t column) {
    const sb_operand *operand = &chain->args.operands[param];
    return operand->data + chain->offsets[param][lane] + column * operand->last_stride;
}

/* As sb_arg. */
SB_INLINE sb_real sb_chain_arg(sb_chain *chain, int param, int64_t column) {
    const sb_operand *operand = &chain->args.operands[param];
    if (!operand->data) {
        return sb_const(operand->scalar.real);
    }
    sb_scalar lanes[SB_LANES];
    for (int lane = 0; lane < SB_LANES; lane++) {
        const char *at = sb_chain_address(chain, param, lane, column);
        lanes[lane] = operand->type == SB_FLOAT32
                          ? (sb_scalar)sb_read_double(SB_FLOAT32, at)
                          : (sb_scalar)sb_read_double((sb_type)operand->type, at);
    }
    sb_check_domain64(&chain->args, operand, sb_widen(sb_load(lanes)));
    return sb_load(lanes);
}

/* As sb_arg_integer. */
SB_INLINE sb_word64 sb_chain_arg_integer(sb_chain *chain, int param, int64_t column) {
    const sb_operand *operand = &chain->args.operands[param];
    if (!operand->data) {
        return sb_splat_word64(operand->scalar.words[0]);
    }
    int64_t lanes[SB_LANES];
    for (int lane = 0; lane < SB_LANES; lane++) {
        lanes[lane] =
            sb_read_integer((sb_type)operand->type, sb_chain_address(chain, param, lane, column));
    }
    sb_int64 x;
    memcpy(&x, lanes, sizeof x);
    sb_check_domain64(&chain->args, operand, sb_real_of_int64(x));
    return (sb_word64)x;
}

/* A 64-bit build serves every integer type, which keeps the low bits. */
SB_INLINE void sb_chain_write_lane(const sb_chain *chain, int lane, int64_t column,
                                   sb_scalar_word bits) {
    char *at =
        chain->output->data + chain->output_offsets[lane] + column * chain->output->last_stride;
    if (SB_BITS == 64 && chain->args.type != SB_FLOAT64) {
        sb_write_integer(chain->args.type, at, bits);
    } else {
        sb_write_result(chain->args.type, at, bits);
    }
}

/* The output may lie on an argument, so the column must not be read again. */
SB_INLINE void sb_chain_write(const sb_chain *chain, int64_t column, sb_real result) {
    sb_scalar_word lanes[SB_LANES];
    sb_store(lanes, result);
    for (int lane = 0; lane < SB_LANES && lane < chain->rows; lane++) {
        sb_chain_write_lane(chain, lane, column, lanes[lane]);
    }
}

/* The SB_PER_BLOCK words of the block at a column's logical index. */
SB_INLINE void sb_chain_draw(const sb_chain *chain, int64_t column, int attempt, int sub_draw,
                             sb_word *words) {
    sb_block blocks[SB_CHAIN_GROUPS];
    SB_UNROLL
    for (int group = 0; group < SB_CHAIN_GROUPS; group++) {
        sb_limb_pair seed, stream, first;
        memcpy(&seed, chain->seeds[group], sizeof seed);
        memcpy(&stream, chain->streams[group], sizeof stream);
        memcpy(&first, chain->logical[group], sizeof first);
        blocks[group] = sb_philox(sb_key_of_pairs(seed, stream),
                                  first + sb_counter((uint64_t)column, attempt, sub_draw));
    }
    SB_UNROLL
    for (ptrdiff_t i = 0; i < SB_PER_BLOCK; i++) {
#if SB_BITS == 64
        words[i] = (sb_word)sb_join_limbs(blocks[0].limb[2 * i], blocks[0].limb[2 * i + 1]);
#elif SB_LANES > 1
        words[i] = (sb_word)sb_join_limbs(blocks[0].limb[i], blocks[1].limb[i]);
#else
        words[i] = blocks[0].limb[i];
#endif
    }
}

/* Holds two values for a later pass over the columns, if there is room. */
SB_INLINE void sb_chain_keep(sb_chain *chain, int64_t column, sb_real first, sb_real second) {
    if (SB_KEPT_COLUMNS > 0 && column < SB_KEPT_COLUMNS) {
        chain->kept[column][0] = first;
        chain->kept[column][1] = second;
    }
}

/* Returns false where there was none, and the kernel must make them again. */
SB_INLINE bool sb_chain_recall(const sb_chain *chain, int64_t column, sb_real *first,
                               sb_real *second) {
    if (SB_KEPT_COLUMNS > 0 && column < SB_KEPT_COLUMNS) {
        *first = chain->kept[column][0];
        *second = chain->kept[column][1];
        return true;
    }
    return false;
}

/* The condition of a loop over columns from 0, which ends early if the host interrupts. */
SB_INLINE bool sb_chain_has_column(const sb_chain *chain, int64_t column) {
    const bool stops = SB_BY_BACKEND((column + 1) % (1 << 14) == 0 && chain->job->interrupt &&
                                         chain->job->interrupt(chain->job->interrupt_data),
                                     false);
    return column < chain->args.columns && !stops;
}

/* The condition of a loop over attempts from 0. A lane that refuses them all has a bad value. */
SB_INLINE bool sb_chain_goes_on(sb_chain *chain, sb_mask pending, int attempt) {
    if (attempt > SB_LAST_ATTEMPT) {
        chain->args.valid &= sb_not(pending);
        return false;
    }
    return sb_any(pending);
}

/* The rest is for drivers. */

SB_INLINE void sb_chain_start(sb_chain *chain, const sb_operand *slots, int type, int64_t columns,
                              int rows) {
    const sb_source no_source = {NULL};
    chain->args = sb_args_from(slots, type, columns, no_source);
    chain->output = &slots[SB_SLOT_OUTPUT];
    chain->rows = rows;
}

/* Gives a lane the row at `offsets`, which has one for each slot. */
SB_INLINE void sb_chain_place(sb_chain *chain, int lane, const int64_t *offsets, int params,
                              sb_key key, uint64_t tag, int64_t origin) {
    const int group = lane % SB_CHAIN_GROUPS, limb = lane / SB_CHAIN_GROUPS;
    chain->seeds[group][limb] = (key.words[0] | (uint64_t)key.words[1] << 32) ^ tag;
    chain->streams[group][limb] = key.words[2] | (uint64_t)key.words[3] << 32;
    chain->logical[group][limb] = (uint64_t)(origin + offsets[SB_SLOT_LOGICAL]);
    chain->output_offsets[lane] = offsets[SB_SLOT_OUTPUT];
    SB_UNROLL
    for (int param = 0; param < params; param++) {
        chain->offsets[param][lane] = offsets[SB_SLOT_ARGS + param];
    }
}

SB_INLINE void sb_chain_write_bad_row(const sb_chain *chain, int lane) {
    for (int64_t column = 0; column < chain->args.columns; column++) {
        sb_chain_write_lane(chain, lane, column, sb_bad_result(chain->args.type));
    }
}
