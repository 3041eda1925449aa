/* The product on CUDA: picks the tile and the groups that should be quickest. */
#pragma once

#include "plan.cuh"

namespace {

struct choice {
    tile_kind kind;
    double pace; /* the multiply-adds that a full processor does in a nanosecond */
};

const choice choices[] = {
#if SB_BITS == 32
    {kind_of<tile<128, 128, 16, 8, 8, 2, PLAIN>>(), 180},
    {kind_of<tile<64, 128, 8, 8, 8, 3, PLAIN>>(), 160},
    {kind_of<tile<128, 128, 16, 8, 8, 2, ANY_TYPE>>(), 160},
    {kind_of<tile<32, 32, 2, 2, 32, 4, ANY_TENSOR>>(), 50},
    {kind_of<tile<8, 128, 4, 1, 32, 2, ANY_TENSOR>>(), 40},
#else
    {kind_of<tile<64, 64, 4, 4, 8, 2, ANY_TENSOR>>(), 60},
    {kind_of<tile<16, 32, 2, 1, 16, 4, ANY_TENSOR>>(), 20},
#endif
};

/* What a kernel must be able to read for this product. */
reach reach_of(const sb_product &product, const tile_kind &kind) {
    bool is_plain = product.type[SB_RESULT] == SB_COMPUTED_TYPE;
    for (int side = 0; side < 2; side++) {
        const sb_span span = product.side[side];
        int64_t bytes = 0;
        for (int i = span.first; i < span.first + span.rank; i++) {
            bytes += llabs(product.axes[i].stride.of[side]) *
                     sb_smaller(product.axes[i].extent - 1,
                                span.rank > 1 ? INT64_MAX : kind.lines[side]);
        }
        if (bytes > INT32_MAX) {
            return ANY_TENSOR;
        }
        is_plain &= product.type[side] == SB_COMPUTED_TYPE;
    }
    return is_plain ? PLAIN : ANY_TYPE;
}

/* In nanoseconds. */
double time_of(const sb_product &product, const gpu &device, const choice &tile, const plan &cut) {
    const double terms = sb_smaller(cut.group * product.chain, product.terms.count) + 32;
    const double area = tile.kind.lines[0] * tile.kind.lines[1];
    const int64_t each = sb_pieces(cut.items, device.processors);
    const double rounds = each + (each < tile.kind.blocks ? 0.3 : 0);
    const double main = fmax(rounds * terms * area / tile.pace, terms * 25);
    const bool is_across =
        sb_is_nearer(&product, SB_RESULT, product.side[SB_RIGHT], product.side[SB_LEFT]);
    return main + (cut.groups > 1 ? 3000 + cut.groups * 60 + cut.sums_bytes / 1500.0 : 0) +
           (is_across ? 0 : plan::elements_of(product) / 200.0);
}

/* Leaves the product with the sides that the plan is for. */
plan quickest_plan(sb_product &product, int device_id) {
    constexpr size_t MOST_SUMS_BYTES = 256 << 20;
    const gpu device(device_id);
    const int64_t whole = int64_t{1} << sb_levels_for(sb_chains(&product));
    plan best(product, device, &choices[0].kind, whole);
    double least = HUGE_VAL;
    bool is_swapped = false;
    for (const bool swapped : {false, true}) {
        if (swapped) {
            sb_swap_sides(&product);
        }
        for (const choice &tile : choices) {
            for (int64_t group = reach_of(product, tile.kind) <= tile.kind.reads ? whole : 0;
                 group > 0; group /= 2) {
                const plan cut(product, device, &tile.kind, group);
                if (cut.groups > MOST_GROUPS || cut.sums_bytes > MOST_SUMS_BYTES) {
                    break;
                }
                const double time = time_of(product, device, tile, cut);
                if (time < least) {
                    least = time;
                    best = cut;
                    is_swapped = swapped;
                }
            }
        }
    }
    if (!is_swapped) {
        sb_swap_sides(&product);
    }
    return best;
}

size_t workspace_size(const sb_job *job) {
    sb_product product;
    if (!describe(job, &product)) {
        return 0;
    }
    const plan cut = quickest_plan(product, job->device_id);
    return cut.waiting_bytes + cut.sums_bytes;
}

int launch(const sb_job *job) {
    sb_product product;
    return describe(job, &product) ? quickest_plan(product, job->device_id).launch(product, job)
                                   : cudaSuccess;
}

} // namespace
