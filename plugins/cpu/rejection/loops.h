/* Wraps an element-wise kernel in the loops of an sb_element_entry. */
#pragma once

#include "kernel/drivers/rejection.h"

#include "entry.h"

/* A long chain of dependent steps fills the CPU's queue before the next register's can start. A map
 * kernel with such a chain may define SB_OP_IN_HALVES, and its compute() as these two in turn:
 *
 *   sb_real first_half(const setup *, const sb_element *);
 *   sb_real second_half(const setup *, const sb_element *, sb_real first);
 *
 * On the fast path, each half then has a loop of its own over the tile. */
#ifdef SB_OP_IN_HALVES
enum { IN_HALVES = SB_LANES > 1 };
#else
enum { IN_HALVES = 0 };
#define first_half(prepared, element) (element)->input[0]
#define second_half(prepared, element, first) (element)->input[0]
#endif

/* Or it may define SB_OP_COMPUTES_BLOCKS, and interleave the chains of four registers in:
 *
 *   void compute_block(const setup *, const sb_element *elements, sb_real *results); */
enum { BLOCK = 4 };
#ifdef SB_OP_COMPUTES_BLOCKS
enum { IN_BLOCKS = 1 };
#else
enum { IN_BLOCKS = 0 };
#define compute_block(prepared, elements, results) memcpy(results, elements, sizeof(results))
#endif

_Static_assert(sizeof(setup) <= SB_MAX_SETUP_FIELDS * sizeof(sb_real), "the setup is too large");

static bool prepare_once(const sb_job *job, void *prepared, bool *fast_path, unsigned *spared) {
    sb_args args = sb_args_from(job->operands, job->type, job->columns, (sb_source){NULL, 0});
    setup all = {0};
    const bool valid = sb_any(prepare(&args, &all));
    memcpy(prepared, &all, sizeof all);
    *fast_path = sb_any(args.fast_path);
    for (int draw = 0; draw < NORMALS + WORDS; draw++) {
        *spared |= (unsigned)!needs_draw(&all, draw) << draw;
    }
    return valid;
}

SB_INLINE sb_element element_at(const sb_element_tile *tile, int at, bool retry) {
    const int normals = retry ? 0 : NORMALS, words = retry ? (int)RETRY_WORDS : (int)WORDS;
    sb_element element = {0};
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        element.input[i] = sb_load((const sb_scalar *)tile->args[i] + at);
    }
    SB_UNROLL
    for (int i = 0; i < normals; i++) {
        element.normal[i] = sb_load((const sb_scalar *)tile->draws[i] + at);
    }
    SB_UNROLL
    for (int i = 0; i < words; i++) {
        element.word[i] = sb_as_word(sb_load((const sb_scalar *)tile->draws[normals + i] + at));
    }
    return element;
}

/* What became of 64 elements, a bit for each. */
typedef struct {
    uint64_t bad, rejected, put_off;
} marks;

SB_INLINE void mark(uint64_t *bits, int at, sb_mask mask) {
    *bits |= (uint64_t)sb_mask_bits(mask) << (unsigned)at % 64;
}

/* A register of elements on its way through a try. */
typedef struct {
    setup prepared;
    sb_mask valid, settled, accepted;
    sb_real result;
} trial;

/* All that a loop reads. It is a copy, which tells the compiler that no store changes it. */
typedef struct {
    sb_element_tile tile;
    int type;
    bool varying, fast_path, retry;
    setup prepared;
    sb_operand operands[SB_SLOT_ARGS + PARAMS + 1];
} tile_view;

SB_INLINE void start_trial(const tile_view *view, int at, trial *made, marks *found) {
    made->prepared = view->prepared;
    made->valid = made->settled = sb_splat_mask(true);
    if (view->varying) {
        sb_args args =
            sb_args_from(view->operands, view->type, 1, (sb_source){view->tile.args, at});
        made->valid = prepare(&args, &made->prepared);
        made->valid &= args.valid;
        mark(&found->bad, at, sb_not(made->valid));
    }
}

SB_INLINE void end_trial(const tile_view *view, int at, const trial *made, marks *found) {
    const sb_real result = made->result;
    sb_store((sb_scalar *)view->tile.results + at, INPUTS > 0 ? sb_canonical(result) : result);
    if (RETRY_WORDS > 0) {
        mark(&found->rejected, at, sb_not(made->accepted) & made->settled & made->valid);
    }
    if (SHORTCUTS) {
        mark(&found->put_off, at, sb_not(made->settled) & made->valid);
    }
    if (BAD_RESULTS) {
        mark(&found->bad, at,
             made->accepted & made->settled & sb_is_bad_result((sb_type)view->type, result));
    }
}

SB_INLINE void run_register(const tile_view *view, int at, marks *found) {
    trial made;
    start_trial(view, at, &made, found);
    sb_element element = element_at(&view->tile, at, view->retry);
    element.fast_path = view->fast_path;
    made.accepted = view->retry
                        ? try_again(&made.prepared, &element, &made.result)
                        : try_other_way(&made.prepared, &element, &made.result, &made.settled);
    end_trial(view, at, &made, found);
}

SB_INLINE void run_block(const tile_view *view, int at, marks *found) {
    sb_element elements[BLOCK];
    sb_real results[BLOCK];
    SB_UNROLL
    for (int i = 0; i < BLOCK; i++) {
        elements[i] = element_at(&view->tile, at + i * SB_LANES, false);
    }
    compute_block(&view->prepared, elements, results);
    SB_UNROLL
    for (int i = 0; i < BLOCK; i++) {
        trial made = {.result = results[i]};
        made.valid = made.settled = made.accepted = sb_splat_mask(true);
        end_trial(view, at + i * SB_LANES, &made, found);
    }
}

/* The first loop also fetches where the results go, and the second the next tile's input. Returns
 * whether some result is NaN, and so still needs end_trial(). */
SB_INLINE bool run_halves(const tile_view *view) {
    const int count = view->tile.count;
    sb_scalar *results = view->tile.results;
    SB_CACHE_ALIGNED sb_scalar halves[count + SB_LANES];
    sb_mask nans = sb_splat_mask(false);
    for (int at = 0; at < count; at += SB_LANES) {
        const sb_element element = element_at(&view->tile, at, false);
        __builtin_prefetch(results + at, 1);
        sb_store(halves + at, first_half(&view->prepared, &element));
    }
    for (int at = 0; at < count; at += SB_LANES) {
        const sb_element element = element_at(&view->tile, at, false);
        const sb_real result = second_half(&view->prepared, &element, sb_load(halves + at));
        __builtin_prefetch((const sb_scalar *)view->tile.args[0] + count + at);
        sb_store(results + at, result);
        nans |= sb_is_nan(result);
    }
    return sb_any(nans);
}

SB_INLINE void end_halves(const tile_view *view, int at, marks *found) {
    trial made;
    start_trial(view, at, &made, found);
    made.accepted = sb_splat_mask(true);
    made.result = sb_load((const sb_scalar *)view->tile.results + at);
    end_trial(view, at, &made, found);
}

/* Two registers at once, since one try is a long chain. Returns false where too few lanes
 * take it. */
SB_INLINE bool run_main_way(const tile_view *view, int at, marks *found) {
    trial made[2];
    int taking = 0;
    SB_UNROLL
    for (int i = 0; i < 2; i++) {
        start_trial(view, at + i * SB_LANES, &made[i], found);
        taking += __builtin_popcount(sb_mask_bits(takes_main_way(&made[i].prepared)));
    }
    if (taking < SB_LANES) {
        return false;
    }
    SB_UNROLL
    for (int i = 0; i < 2; i++) {
        const sb_element element = element_at(&view->tile, at + i * SB_LANES, false);
        made[i].accepted =
            try_main_way(&made[i].prepared, &element, &made[i].result, &made[i].settled);
    }
    SB_UNROLL
    for (int i = 0; i < 2; i++) {
        end_trial(view, at + i * SB_LANES, &made[i], found);
    }
    return true;
}

/* The scalar build takes no main way, so that the other builds are held to the full try. */
SB_INLINE marks run_group(const tile_view *view, int at, int end) {
    marks found = {0};
    for (; at < end; at += SB_LANES) {
        if (SHORTCUTS && SB_LANES > 1 && !view->retry && at + SB_LANES < end &&
            run_main_way(view, at, &found)) {
            at += SB_LANES;
        } else if (IN_BLOCKS && !view->varying && at + BLOCK * SB_LANES <= end) {
            run_block(view, at, &found);
            at += (BLOCK - 1) * SB_LANES;
        } else if (IN_HALVES && view->fast_path) {
            end_halves(view, at, &found);
        } else {
            run_register(view, at, &found);
        }
    }
    return found;
}

SB_INLINE void run_tile(const sb_job *job, const sb_element_tile *tile, bool fast_path,
                        bool retry) {
    tile_view view;
    view.tile = *tile;
    view.type = job->type;
    view.varying = !fast_path && !tile->prepared;
    view.fast_path = fast_path;
    view.retry = retry;
    view.prepared = (setup){0};
    SB_UNROLL
    for (int slot = SB_SLOT_ARGS; slot < SB_SLOT_ARGS + PARAMS; slot++) {
        view.operands[slot] = job->operands[slot];
    }
    if (!view.varying) {
        memcpy(&view.prepared, tile->prepared, sizeof view.prepared);
    }
    if (IN_HALVES && fast_path && !run_halves(&view)) {
        return;
    }
    const int count = tile->count,
              group = fast_path && RETRY_WORDS == 0 && !BAD_RESULTS ? count : 64;
    for (int at = 0; at < count; at += group) {
        const marks found = run_group(&view, at, at + group < count ? at + group : count);
        if (found.bad | found.rejected | found.put_off) {
            tile->bad[at / 64] |= found.bad;
            tile->rejected[at / 64] |= found.rejected;
            tile->put_off[at / 64] |= found.put_off;
        }
    }
}

static void run_first(const sb_job *job, const sb_element_tile *tile) {
    if (tile->fast_path) {
        run_tile(job, tile, true, false);
    } else {
        run_tile(job, tile, false, false);
    }
}

static void run_again(const sb_job *job, const sb_element_tile *tile) {
    if (RETRY_WORDS > 0) {
        run_tile(job, tile, false, true);
    }
}

static const sb_element_entry loops = {NORMALS,      WORDS,     RETRY_WORDS,
                                       prepare_once, run_first, run_again};
SB_DRIVEN_ENTRY(sb_run_elements, loops);

SB_REGISTER_FLAGGED_KERNEL(SB_FORM_ELEMENTS, SB_OP_FLAGS, entry);
