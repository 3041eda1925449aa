/* How a product runs on a GPU, once its tile and its groups are chosen. */
#pragma once

#include "elements.cuh"
#include "few_rows.cuh"
#include "tiles.cuh"

namespace {

/* The kernels of one shape of tile. The last must serve every call that the shape is chosen for. */
struct tile_kind {
    int lines[2], threads, blocks, shared_bytes;
    reading reach; /* of that last one */
    struct {
        void (*run)(tiled_product);
        reading ways[2];
    } kernels[6];

    /* With few warps, a processor's blocks end together. With more, one of them runs ahead. */
    bool keeps_step() const {
        return threads * blocks <= 8 * SB_WARP;
    }
};

template <reading Left, reading Right = Left> struct reads {
    static constexpr reading LEFT = Left, RIGHT = Right;
};

template <class Shape, class... Reads> constexpr tile_kind kind_of() {
    constexpr reading ways[] = {Reads::LEFT...};
    return {
        {Shape::ROWS, Shape::COLUMNS},
        Shape::THREADS,
        Shape::BLOCKS,
        sizeof(typename tile<Shape, PLAIN, PLAIN>::shared),
        ways[sizeof...(Reads) - 1],
        {{tile_kernel<tile<Shape, Reads::LEFT, Reads::RIGHT>>, {Reads::LEFT, Reads::RIGHT}}...}};
}

/* Whether single elements can be read as PLAIN. Such a kernel writes that type too. */
bool is_plain(const sb_product &product) {
    return product.type[SB_LEFT] == SB_COMPUTED_TYPE &&
           product.type[SB_RIGHT] == SB_COMPUTED_TYPE &&
           product.type[SB_RESULT] == SB_COMPUTED_TYPE;
}

/* A kernel that reads packs of columns also writes them. */
bool can_read(const sb_product &product, int side, reading way) {
    const sb_span lines = product.side[side];
    return way > PLAIN ||
           (is_plain(product) &&
            (way == PLAIN ||
             (has_packs(product, side, way == TERM_PACKS ? product.terms : lines) &&
              (way == TERM_PACKS || side == SB_LEFT || has_packs(product, SB_RESULT, lines)))));
}

struct gpu {
    int processors = 1, shared_bytes = 0; /* of one processor */

    explicit gpu(int id) {
        cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, id);
        cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, id);
    }
};

int64_t elements_of(const sb_product &product) {
    return product.batch.count * product.side[SB_LEFT].count * product.side[SB_RIGHT].count;
}

struct plan {
    /* Without a kind, a group of one goes to chain_kernel, and any other to few_rows_kernel. */
    const tile_kind *kind = nullptr;
    int64_t group; /* chains: a power of two */
    int64_t tiles[2] = {}, groups, items = 0, blocks = 0;
    int levels = 0, near_levels = 0;
    size_t tile_bytes = 0, waiting_bytes = 0, sums_bytes;

    plan(const sb_product &product, int64_t group_chains)
        : group(group_chains), groups(sb_pieces(sb_chains(&product), group)),
          sums_bytes(sums_of(product)) {
    }

    plan(const sb_product &product, const gpu &device, const tile_kind *tile, int64_t group_chains)
        : kind(tile), group(group_chains), groups(sb_pieces(sb_chains(&product), group)),
          sums_bytes(sums_of(product)) {
        const int64_t chains = sb_smaller(group, sb_chains(&product));
        for (int side = 0; side < 2; side++) {
            tiles[side] = sb_pieces(product.side[side].count, kind->lines[side]);
        }
        items = tiles[0] * tiles[1] * groups * product.batch.count;
        tile_bytes = kind->lines[0] * kind->lines[1] * sizeof(sb_scalar);
        /* The sum of two chains can wait for a third and last in the place of the first. */
        levels = chains == 3 ? 1 : sb_levels_for(chains);
        /* Shared memory comes out of the first-level cache, which reads in flight need. */
        near_levels = levels > 0 && (kind->shared_bytes + tile_bytes) * kind->blocks <=
                                        static_cast<size_t>(device.shared_bytes) / 6 * 5;
        /* A block takes several items where it owns a part of the workspace. It also does where a
         * few are left over, which the GPU would put in pairs on the first processors to finish. */
        const int64_t at_once = device.processors * kind->blocks;
        const bool has_few_left =
            items < 8 * at_once && items % at_once <= device.processors * 3 / 5;
        const bool stays = levels > near_levels || (kind->keeps_step() && has_few_left);
        blocks = sb_smaller(items, stays ? at_once : INT32_MAX);
        waiting_bytes = blocks * (levels - near_levels) * tile_bytes;
    }

    size_t workspace_size() const {
        return waiting_bytes + sums_bytes > 0 ? waiting_bytes + sums_bytes + 16 : 0;
    }

    int launch(const sb_product &product, const sb_job *job) const {
        const uintptr_t aligned = (reinterpret_cast<uintptr_t>(job->workspace) + 15) / 16 * 16;
        sb_scalar *const waiting = reinterpret_cast<sb_scalar *>(aligned);
        grouped_product grouped = {product, waiting + waiting_bytes / sizeof(sb_scalar),
                                   static_cast<uint32_t>(groups),
                                   static_cast<uint32_t>(elements_of(product))};
        const int error = kind        ? launch_tiles(grouped, waiting, job)
                          : group > 1 ? launch_few_rows(grouped, job)
                                      : launch_chains(grouped, job);
        return error || groups == 1 ? error : add_groups(grouped, job);
    }

  private:
    size_t sums_of(const sb_product &product) const {
        return groups > 1 ? groups * elements_of(product) * sizeof(sb_scalar) : 0;
    }

    static sb_product_axis counter(int64_t extent) {
        return {extent, UINT64_MAX / static_cast<uint64_t>(extent), {}};
    }

    template <class Params>
    static int start(void (*kernel)(Params), dim3 grid, int threads, size_t shared_bytes,
                     Params &params, const sb_job *job) {
        void *arguments[] = {&params};
        return cudaLaunchKernel(reinterpret_cast<void *>(kernel), grid, dim3(threads), arguments,
                                shared_bytes, static_cast<cudaStream_t>(job->stream));
    }

    static int launch_chains(grouped_product &all, const sb_job *job) {
        const dim3 grid(static_cast<unsigned>(sb_divide_up(all.elements, SB_THREADS)), all.groups);
        return start(is_plain(all.product) ? chain_kernel<true> : chain_kernel<false>, grid,
                     SB_THREADS, 0, all, job);
    }

    static int launch_few_rows(const grouped_product &grouped, const sb_job *job) {
        const sb_product &product = grouped.product;
        const sb_span columns = product.side[SB_RIGHT];
        few_rows_product all = {grouped, static_cast<uint32_t>(sb_pieces(columns.count, SB_WARP)),
                                sb_is_nearer(&product, SB_RIGHT, product.terms, columns)};
        const int warps = static_cast<int>(sb_smaller(sb_chains(&product), FEW_ROWS_GROUP));
        const dim3 grid(static_cast<unsigned>(all.tiles * product.batch.count), grouped.groups);
        return start(few_rows_kernel, grid, warps * SB_WARP, warps * sizeof(warp_stage), all, job);
    }

    int launch_tiles(const grouped_product &grouped, sb_scalar *waiting, const sb_job *job) const {
        tiled_product all = {grouped.product,
                             items,
                             {counter(tiles[0]), counter(tiles[1])},
                             counter(groups),
                             tiles[SB_LEFT] < tiles[SB_RIGHT] ? SB_LEFT : SB_RIGHT,
                             group * grouped.product.chain,
                             0,
                             levels,
                             near_levels,
                             waiting};
        const sb_product &product = all.product;
        for (int side = 0; side < 2; side++) {
            all.by_terms[side] = sb_is_nearer(&product, side, product.terms, product.side[side]);
        }
        all.group_stride = groups > 1 ? write_sums_to(&all.product, grouped.sums) : 0;
        const auto *kernel = kind->kernels;
        while (!can_read(product, SB_LEFT, kernel->ways[SB_LEFT]) ||
               !can_read(product, SB_RIGHT, kernel->ways[SB_RIGHT])) {
            kernel++;
        }
        const int error =
            near_levels
                ? cudaFuncSetAttribute(kernel->run, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       static_cast<int>(tile_bytes))
                : cudaSuccess;
        return error ? error
                     : start(kernel->run, static_cast<unsigned>(blocks), kind->threads,
                             near_levels * tile_bytes, all, job);
    }
};

} // namespace
