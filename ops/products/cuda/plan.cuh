/* How a product runs on a GPU, once its tile and its groups are chosen. */
#pragma once

#include "groups.cuh"
#include "tiles.cuh"

namespace {

struct tile_kind {
    void (*kernel)(tiled_product);
    int lines[2], threads, blocks, shared_bytes;
    reach reads;
};

template <class Tile> constexpr tile_kind kind_of() {
    return {tile_kernel<Tile>, {Tile::ROWS, Tile::COLUMNS},   Tile::THREADS,
            Tile::BLOCKS,      sizeof(typename Tile::shared), Tile::REACH};
}

struct gpu {
    int processors = 1, shared_bytes = 0; /* of one processor */

    explicit gpu(int id) {
        cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, id);
        cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, id);
    }
};

struct plan {
    const tile_kind *kind;
    int64_t group; /* chains: a power of two */
    int64_t tiles[2], groups, items, blocks;
    int levels, near_levels;
    size_t tile_bytes, waiting_bytes, sums_bytes;

    plan(const sb_product &product, const gpu &device, const tile_kind *tile, int64_t group_chains)
        : kind(tile), group(group_chains) {
        constexpr int RESERVED_BYTES = 1024 + 64; /* of a block's shared memory */
        const int64_t chains = sb_smaller(group, sb_chains(&product));
        for (int side = 0; side < 2; side++) {
            tiles[side] = sb_pieces(product.side[side].count, kind->lines[side]);
        }
        groups = sb_pieces(sb_chains(&product), group);
        items = tiles[0] * tiles[1] * groups * product.batch.count;
        tile_bytes = kind->lines[0] * kind->lines[1] * sizeof(sb_scalar);
        /* The sum of two chains can wait for a third and last in the place of the first. */
        levels = chains == 3 ? 1 : sb_levels_for(chains);
        near_levels =
            levels > 0 && (kind->shared_bytes + tile_bytes + RESERVED_BYTES) * kind->blocks <=
                              static_cast<size_t>(device.shared_bytes);
        blocks =
            sb_smaller(items, levels > near_levels ? device.processors * kind->blocks : INT32_MAX);
        waiting_bytes = blocks * (levels - near_levels) * tile_bytes;
        sums_bytes = groups > 1 ? groups * elements_of(product) * sizeof(sb_scalar) : 0;
    }

    static int64_t elements_of(const sb_product &product) {
        return product.batch.count * product.side[SB_LEFT].count * product.side[SB_RIGHT].count;
    }

    int launch(const sb_product &product, const sb_job *job) const {
        char *const sums = static_cast<char *>(job->workspace) + waiting_bytes;
        tiled_product all = {product,
                             items,
                             {counter(tiles[0]), counter(tiles[1])},
                             counter(groups),
                             tiles[SB_LEFT] < tiles[SB_RIGHT] ? SB_LEFT : SB_RIGHT,
                             group * product.chain,
                             0,
                             levels,
                             near_levels,
                             static_cast<sb_scalar *>(job->workspace)};
        for (int side = 0; side < 2; side++) {
            all.by_terms[side] = sb_is_nearer(&product, side, product.terms, product.side[side]);
        }
        all.group_stride = groups > 1 ? write_sums_to(&all.product, sums) : 0;
        void *arguments[] = {&all};
        int error = near_levels ? cudaFuncSetAttribute(kind->kernel,
                                                       cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                       static_cast<int>(tile_bytes))
                                : cudaSuccess;
        error = error ? error
                      : cudaLaunchKernel(reinterpret_cast<void *>(kind->kernel),
                                         dim3(static_cast<unsigned>(blocks)), dim3(kind->threads),
                                         arguments, near_levels * tile_bytes,
                                         static_cast<cudaStream_t>(job->stream));
        if (error || groups == 1) {
            return error;
        }
        grouped_product rest = {product, reinterpret_cast<sb_scalar *>(sums),
                                static_cast<uint32_t>(groups),
                                static_cast<uint32_t>(elements_of(product))};
        return sb_launch(add_groups_kernel, sb_divide_up(rest.elements, SB_THREADS), job, rest);
    }

  private:
    static sb_product_axis counter(int64_t extent) {
        return {extent, UINT64_MAX / static_cast<uint64_t>(extent), {}};
    }
};

} // namespace
