/* Where several blocks share an element's chains, each writes its group's sum to the workspace, as
 * [groups, batch, rows, columns]. A second kernel adds those up, with a thread for each element. */
#pragma once

#include <initializer_list>

#include "../product.h"
#include "cuda/grid.cuh"

namespace {

constexpr int GROUPS_AT_ONCE = 8, GROUP_LEVELS = 9, MOST_GROUPS = GROUPS_AT_ONCE << GROUP_LEVELS;

struct grouped_product {
    sb_product product;
    const sb_scalar *sums;
    uint32_t groups, elements;
};

__global__ void __launch_bounds__(SB_THREADS)
    add_groups_kernel(const __grid_constant__ grouped_product all) {
    const sb_product &product = all.product;
    const uint32_t element = static_cast<uint32_t>(sb_thread_number());
    if (element >= all.elements) {
        return;
    }
    sb_scalar waiting[GROUP_LEVELS], sums[GROUPS_AT_ONCE];
    for (uint32_t first = 0; first < all.groups; first += GROUPS_AT_ONCE) {
        SB_UNROLL
        for (int i = 0; i < GROUPS_AT_ONCE; i++) {
            sums[i] = first + i < all.groups ? all.sums[(first + i) * all.elements + element] : 0;
        }
        SB_UNROLL
        for (int apart = 1; apart < GROUPS_AT_ONCE; apart *= 2) {
            SB_UNROLL
            for (int i = 0; i < GROUPS_AT_ONCE; i += 2 * apart) {
                sums[i] += sums[i + apart];
            }
        }
        const int branch = first / GROUPS_AT_ONCE;
        const bool is_last = first + GROUPS_AT_ONCE >= all.groups;
        for (auto taken = static_cast<unsigned>(sb_levels_taken(branch, is_last)); taken;
             taken &= taken - 1) {
            sums[0] += waiting[__ffs(taken) - 1];
        }
        if (!is_last) {
            waiting[__ffs(~branch) - 1] = sums[0];
        }
    }
    const uint32_t rows = product.side[SB_LEFT].count, columns = product.side[SB_RIGHT].count;
    const uint32_t line = element / columns;
    const sb_steps problem = sb_spot_of(&product, product.batch, line / rows).at;
    const sb_steps row = sb_spot_of(&product, product.side[SB_LEFT], line % rows).at;
    const sb_steps column = sb_spot_of(&product, product.side[SB_RIGHT], element % columns).at;
    const auto offset = [&](int tensor) {
        return problem.of[tensor] + row.of[tensor] + column.of[tensor];
    };
    sb_write_sum(product.type[SB_RESULT], product.data[SB_RESULT] + offset(SB_RESULT),
                 sums[0] + (sb_bias_of(&product, product.biased_side, offset(SB_BIAS)) + 0));
}

/* Makes a product write one group's sums, and returns the bytes that they take. */
int64_t write_sums_to(sb_product *product, char *sums) {
    int64_t stride = sizeof(sb_scalar);
    for (const sb_span span : {product->side[SB_RIGHT], product->side[SB_LEFT], product->batch}) {
        for (int i = span.first; i < span.first + span.rank; i++) {
            product->axes[i].stride.of[SB_RESULT] = stride;
            stride *= product->axes[i].extent;
        }
    }
    product->data[SB_RESULT] = sums;
    product->type[SB_RESULT] = SB_COMPUTED_TYPE;
    product->data[SB_BIAS] = nullptr;
    return stride;
}

} // namespace
