/* The product on CUDA: picks the tile and the groups that should be quickest. None of this changes
 * a bit of the result. The times were fitted on an H200. */
#pragma once

#include "plan.cuh"

namespace {

struct choice {
    tile_kind kind;
    double pace;      /* the multiply-adds that a full processor does in a nanosecond */
    double lone_pace; /* and one that has a single block */
};

/* The readings of the usual layouts, one more, and then the general ones. */
template <class Shape, class More>
constexpr tile_kind LARGE = kind_of<Shape, reads<TERM_PACKS>, reads<TERM_PACKS, LINE_PACKS>,
                                    reads<LINE_PACKS>, More, reads<PLAIN>, reads<ANY_TYPE>>();

const choice choices[] = {
#if SB_BITS == 32
    {LARGE<shape<128, 128, 16, 8, 8, 2>, reads<PLAIN, LINE_PACKS>>, 185, 165},
    {LARGE<shape<64, 128, 8, 8, 16, 3>, reads<LINE_PACKS, TERM_PACKS>>, 175, 125},
    {kind_of<shape<32, 64, 4, 4, 16, 4>, reads<ANY_TENSOR>>(), 112, 50},
    {kind_of<shape<8, 128, 2, 4, 16, 5>, reads<PLAIN, TERM_PACKS>, reads<PLAIN, LINE_PACKS>,
             reads<ANY_TYPE>>(),
     51, 20},
#else
    {kind_of<shape<64, 64, 4, 4, 8, 2>, reads<ANY_TENSOR>>(), 60, 45},
    {kind_of<shape<16, 32, 2, 1, 16, 4>, reads<ANY_TENSOR>>(), 20, 10},
#endif
};

constexpr size_t MOST_SUMS_BYTES = 384 << 20;

bool can_reach(const sb_product &product, const tile_kind &kind) {
    bool can = true;
    for (int side = 0; side < 2; side++) {
        const sb_span span = product.side[side];
        const int64_t most_steps = span.rank > 1 ? INT64_MAX : kind.lines[side];
        int64_t bytes = 0;
        for (int i = span.first; i < span.first + span.rank; i++) {
            bytes += llabs(product.axes[i].stride.of[side]) *
                     sb_smaller(product.axes[i].extent - 1, most_steps);
        }
        can &= bytes <= INT32_MAX;
    }
    return can || kind.reach == ANY_TENSOR;
}

bool can_run(const plan &cut) {
    return cut.groups <= MOST_GROUPS && cut.sums_bytes <= MOST_SUMS_BYTES;
}

/* How long the busiest processor takes for one multiply-add of each of its items. */
double slowness_of(const gpu &device, const choice &tile, const plan &cut) {
    const int most = tile.kind.blocks;
    const double alone = 1 / tile.lone_pace, full = most / tile.pace;
    const int64_t at_once = device.processors * most, rounds = cut.items / at_once;
    /* Blocks that stay do not spread the last items quite evenly. */
    const bool is_uneven = rounds > 0 && (cut.blocks < cut.items || tile.kind.keeps_step());
    const int64_t left = cut.items % at_once;
    const int64_t last =
        sb_pieces(left + (is_uneven ? device.processors * 2 / 5 : 0), device.processors);
    return rounds * full +
           (left ? alone + (sb_smaller(last, most) - 1) * (full - alone) / (most - 1) : 0);
}

/* In nanoseconds. Starting and writing a tile takes as long as some more terms would. */
double time_of(const sb_product &product, const gpu &device, const choice &tile, const plan &cut) {
    constexpr double MORE_TERMS = 16, SECOND_KERNEL = 3000, GROUP = 60, BYTES_IN_ONE = 2200;
    const double terms = sb_smaller(cut.group * product.chain, product.terms.count);
    const double work = (terms + MORE_TERMS) * tile.kind.lines[0] * tile.kind.lines[1];
    const double adding = SECOND_KERNEL + cut.groups * GROUP + cut.sums_bytes / BYTES_IN_ONE;
    return work * slowness_of(device, tile, cut) + (cut.groups > 1 ? adding : 0);
}

/* Replaces `best` by any plan that beats the `least` time, and returns whether there was one. */
bool find_quicker(const sb_product &product, const gpu &device, plan &best, double &least) {
    constexpr double SCATTERED_IN_ONE = 200; /* elements that are written across the grain */
    const bool is_along =
        sb_is_nearer(&product, SB_RESULT, product.side[SB_RIGHT], product.side[SB_LEFT]);
    const double before = least, writing = is_along ? 0 : elements_of(product) / SCATTERED_IN_ONE;
    const int64_t whole = int64_t{1} << sb_levels_for(sb_chains(&product));
    for (const choice &tile : choices) {
        for (int64_t group = can_reach(product, tile.kind) ? whole : 0; group > 0; group /= 2) {
            const plan cut(product, device, &tile.kind, group);
            const double time = time_of(product, device, tile, cut) + writing;
            if (can_run(cut) && time < least) {
                least = time;
                best = cut;
            }
        }
    }
    return least < before;
}

/* Leaves the product with the sides that the plan is for. */
plan quickest_plan(sb_product &product, int device_id) {
    constexpr int FEW = 64;
    if (product.side[SB_LEFT].count > product.side[SB_RIGHT].count) {
        sb_swap_sides(&product);
    }
    const int64_t rows = product.side[SB_LEFT].count, columns = product.side[SB_RIGHT].count;
    const bool streams = has_few_rows(product);
    const bool is_tiny = rows * columns <= FEW || (rows <= 2 && product.terms.count <= FEW);
    plan best(product, streams ? FEW_ROWS_GROUP : 1);
    if ((streams || is_tiny) && elements_of(product) <= INT32_MAX && can_run(best)) {
        return best;
    }
    const gpu device(device_id);
    double least = HUGE_VAL;
    find_quicker(product, device, best, least);
    sb_swap_sides(&product);
    if (!find_quicker(product, device, best, least)) {
        sb_swap_sides(&product);
    }
    return best;
}

size_t workspace_size(const sb_job *job) {
    sb_product product;
    return describe(job, &product) ? quickest_plan(product, job->device_id).workspace_size() : 0;
}

int launch(const sb_job *job) {
    sb_product product;
    return describe(job, &product) ? quickest_plan(product, job->device_id).launch(product, job)
                                   : cudaSuccess;
}

} // namespace
