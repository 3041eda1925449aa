/* Two kernels that give each thread elements of its own.
 *
 * Where several blocks share an element's chains, each writes its group's sum to the workspace, as
 * [groups, batch, rows, columns]. add_groups_kernel then adds those up.
 *
 * A tile would be nearly empty for a depthwise convolution or a batch of tiny matrices. There
 * chain_kernel sums each chain by itself. */
#pragma once

#include <initializer_list>

#include "packs.cuh"

namespace {

constexpr int GROUPS_AT_ONCE = 8, GROUP_LEVELS = 9, MOST_GROUPS = GROUPS_AT_ONCE << GROUP_LEVELS;

struct grouped_product {
    sb_product product;
    sb_scalar *sums;
    uint32_t groups, elements; /* their product is below 2^31 */
};

SB_DEVICE sb_steps find_element(const sb_product &product, uint32_t element) {
    const uint32_t rows = product.side[SB_LEFT].count, columns = product.side[SB_RIGHT].count;
    const uint32_t line = element / columns;
    const sb_steps row = sb_spot_of(&product, product.side[SB_LEFT], line % rows).at;
    const sb_steps column = sb_spot_of(&product, product.side[SB_RIGHT], element % columns).at;
    sb_steps at = sb_spot_of(&product, product.batch, line / rows).at;
    SB_UNROLL
    for (int tensor = 0; tensor < SB_FACTORS; tensor++) {
        at.of[tensor] += row.of[tensor] + column.of[tensor];
    }
    return at;
}

SB_DEVICE sb_scalar with_bias(const sb_product &product, sb_scalar sum, int64_t offset) {
    return sb_canonical(sum + (sb_bias_of(&product, product.biased_side, offset) + 0));
}

/* A thread has Width neighbouring columns. More than one must be a pack of the result. */
template <int Width>
__global__ void __launch_bounds__(SB_THREADS)
    add_groups_kernel(const __grid_constant__ grouped_product all) {
    const sb_product &product = all.product;
    const uint32_t element = static_cast<uint32_t>(sb_thread_number()) * Width;
    if (element >= all.elements) {
        return;
    }
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    pack<Width> waiting[GROUP_LEVELS], sums[GROUPS_AT_ONCE];
    const auto add = [](pack<Width> &sum, const pack<Width> &other) {
        SB_UNROLL
        for (int i = 0; i < Width; i++) {
            sum.at[i] += other.at[i];
        }
    };
    for (uint32_t first = 0; first < all.groups; first += GROUPS_AT_ONCE) {
        SB_UNROLL
        for (int i = 0; i < GROUPS_AT_ONCE; i++) {
            sums[i] = {};
            if (first + i < all.groups) {
                load_pack<Width>(all.sums + (first + i) * all.elements + element, sums[i].at);
            }
        }
        SB_UNROLL
        for (int apart = 1; apart < GROUPS_AT_ONCE; apart *= 2) {
            SB_UNROLL
            for (int i = 0; i < GROUPS_AT_ONCE; i += 2 * apart) {
                add(sums[i], sums[i + apart]);
            }
        }
        const int branch = first / GROUPS_AT_ONCE;
        const bool is_last = first + GROUPS_AT_ONCE >= all.groups;
        for (auto taken = static_cast<unsigned>(sb_levels_taken(branch, is_last)); taken;
             taken &= taken - 1) {
            add(sums[0], waiting[__ffs(taken) - 1]);
        }
        if (!is_last) {
            waiting[__ffs(~branch) - 1] = sums[0];
        }
    }
    const sb_steps at = find_element(product, element);
    char *const result = product.data[SB_RESULT] + at.of[SB_RESULT];
    SB_UNROLL
    for (int i = 0; i < Width; i++) {
        const int64_t bias =
            at.of[SB_BIAS] + i * sb_step(&product, product.side[SB_RIGHT], SB_BIAS);
        sums[0].at[i] = with_bias(product, sums[0].at[i], bias);
    }
    if (Width > 1) {
        store_pack<Width>(result, sums[0].at);
    } else {
        sb_write_result(product.type[SB_RESULT], result, sb_as_word(sums[0].at[0]));
    }
}

SB_DEVICE sb_scalar read_element(sb_type type, const char *at) {
    return type == SB_COMPUTED_TYPE ? __ldg(reinterpret_cast<const sb_scalar *>(at))
           : type == SB_FLOAT16     ? sb_from_float16(*reinterpret_cast<const uint16_t *>(at))
           : type == SB_BFLOAT16
               ? sb_from_bfloat16(*reinterpret_cast<const uint16_t *>(at))
               : static_cast<sb_scalar>(sb_read_double(SB_BY_WIDTH(SB_FLOAT64, SB_FLOAT32), at));
}

/* An element's sum for the group that this row of blocks has. */
SB_DEVICE void write_group(const grouped_product &all, uint32_t element, const sb_steps &at,
                           sb_scalar sum) {
    const sb_product &product = all.product;
    if (all.groups > 1) {
        all.sums[blockIdx.y * all.elements + element] = sum;
    } else {
        sb_write_result(product.type[SB_RESULT], product.data[SB_RESULT] + at.of[SB_RESULT],
                        sb_as_word(with_bias(product, sum, at.of[SB_BIAS])));
    }
}

/* Each group is one chain, which a row of blocks sums. A block tabulates 256 terms at a time. */
template <bool IsPlain>
__global__ void __launch_bounds__(SB_THREADS)
    chain_kernel(const __grid_constant__ grouped_product all) {
    static_assert(SB_THREADS == SB_CHAIN);
    __shared__ longlong2 terms[SB_CHAIN];
    const sb_product &product = all.product;
    const uint32_t element = blockIdx.x * blockDim.x + threadIdx.x;
    const sb_steps at = find_element(product, min(element, all.elements - 1));
    const char *const a = product.data[SB_LEFT] + at.of[SB_LEFT];
    const char *const b = product.data[SB_RIGHT] + at.of[SB_RIGHT];
    const int64_t end = sb_smaller((blockIdx.y + 1) * product.chain, product.terms.count);
    sb_scalar sum = 0;
    for (int64_t first = blockIdx.y * product.chain; first < end; first += SB_CHAIN) {
        const int count = static_cast<int>(sb_smaller(end - first, SB_CHAIN));
        __syncthreads();
        if (threadIdx.x < count) {
            const sb_steps term = sb_spot_of(&product, product.terms, first + threadIdx.x).at;
            terms[threadIdx.x] = {term.of[SB_LEFT], term.of[SB_RIGHT]};
        }
        __syncthreads();
#pragma unroll 8
        for (int i = 0; i < (element < all.elements ? count : 0); i++) {
            sum = sb_fma(
                read_element(IsPlain ? SB_COMPUTED_TYPE : product.type[SB_LEFT], a + terms[i].x),
                read_element(IsPlain ? SB_COMPUTED_TYPE : product.type[SB_RIGHT], b + terms[i].y),
                sum);
        }
    }
    if (element < all.elements) {
        write_group(all, element, at, sum);
    }
}

/* Makes a product write one group's sums, and returns the bytes that they take. */
int64_t write_sums_to(sb_product *product, sb_scalar *sums) {
    int64_t stride = sizeof(sb_scalar);
    for (const sb_span span : {product->side[SB_RIGHT], product->side[SB_LEFT], product->batch}) {
        for (int i = span.first; i < span.first + span.rank; i++) {
            product->axes[i].stride.of[SB_RESULT] = product->axes[i].extent > 1 ? stride : 0;
            stride *= product->axes[i].extent;
        }
    }
    product->data[SB_RESULT] = reinterpret_cast<char *>(sums);
    product->type[SB_RESULT] = SB_COMPUTED_TYPE;
    product->data[SB_BIAS] = nullptr;
    return stride;
}

/* Code for compute capability 9 waits for the sums by itself, so its launch may overlap theirs. */
int add_groups(grouped_product &all, const sb_job *job) {
    const bool is_packed = has_packs(all.product, SB_RESULT, all.product.side[SB_RIGHT]);
    const auto kernel = is_packed ? add_groups_kernel<PACK> : add_groups_kernel<1>;
    const uint64_t blocks = sb_divide_up(all.elements, (is_packed ? PACK : 1) * SB_THREADS);
    cudaFuncAttributes code;
    if (const int error = cudaFuncGetAttributes(&code, kernel)) {
        return error;
    }
    cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t launch = {static_cast<unsigned>(blocks), SB_THREADS};
    launch.stream = static_cast<cudaStream_t>(job->stream);
    launch.attrs = &overlap;
    launch.numAttrs = code.ptxVersion >= 90;
    return cudaLaunchKernelEx(&launch, kernel, all);
}

} // namespace
