/* The product's main kernel. A block sums one group of chains for one tile of the result, in
 * registers, and then takes the next such item. */
#pragma once

#include "operand.cuh"

namespace {

struct tiled_product {
    sb_product product;
    int64_t items;
    /* An item's number counts through the tiles of side `fast`, those of the other side, the
     * groups and the batch. Only extents and reciprocals are set. */
    sb_product_axis tiles[2], groups;
    int fast;
    int64_t group_terms, group_stride; /* the latter is in the result */
    /* The sums that wait for their neighbours. Each block has `levels` tiles of them: the first
     * `near_levels` in shared memory, and the others in the workspace. */
    int levels, near_levels;
    sb_scalar *waiting;
    bool by_terms[2]; /* whether neighbouring threads read neighbouring terms, or else lines */
};

/* A tile has Rows x Columns elements, and a thread OwnRows x OwnColumns of them. A processor should
 * hold so many Blocks at once. */
template <int Rows, int Columns, int OwnRows, int OwnColumns, int Depth, int Blocks> struct shape {
    static constexpr int ROWS = Rows, COLUMNS = Columns, DEPTH = Depth, BLOCKS = Blocks;
    static constexpr int OWN_ROWS = OwnRows, OWN_COLUMNS = OwnColumns;
    static constexpr int DOWN = Rows / OwnRows, ACROSS = Columns / OwnColumns;
    static constexpr int THREADS = DOWN * ACROSS;
};

template <class Shape, reading Left, reading Right> struct tile : Shape {
    using Shape::DOWN, Shape::ACROSS, Shape::THREADS;
    using Shape::ROWS, Shape::COLUMNS, Shape::OWN_ROWS, Shape::OWN_COLUMNS, Shape::DEPTH;
    using left = operand<SB_LEFT, ROWS, DEPTH, THREADS, Left>;
    using right = operand<SB_RIGHT, COLUMNS, DEPTH, THREADS, Right>;
    struct shared {
        typename left::shared a;
        typename right::shared b;
    };

    sb_scalar sums[OWN_ROWS][OWN_COLUMNS];
    int down, across;

    /* A warp covers 4 x 8 threads. Shared memory serves a 16-byte read in half the time where
     * threads that differ in bit 0, or in bit 1, read the same. */
    __device__ __forceinline__ tile() {
        const int above = threadIdx.x / 16;
        down = threadIdx.x % 2 + above % (DOWN / 2) * 2;
        across = threadIdx.x / 2 % 8 + above / (DOWN / 2) * 8;
    }

    __device__ __forceinline__ void run(const tiled_product &all, int64_t item, shared &memory,
                                        sb_scalar *near) {
        const sb_product &product = all.product;
        const int64_t along_fast = take_position(all.tiles[all.fast], item);
        const int64_t along_slow = take_position(all.tiles[1 - all.fast], item);
        const int64_t first_row = (all.fast == SB_LEFT ? along_fast : along_slow) * ROWS;
        const int64_t first_column = (all.fast == SB_LEFT ? along_slow : along_fast) * COLUMNS;
        const int64_t group = take_position(all.groups, item);
        const sb_steps problem = sb_spot_of(&product, product.batch, item).at;
        __shared__ char *result;
        __shared__ int rows;
        __syncthreads();
        left::find_lines(product, problem, first_row, memory.a);
        right::find_lines(product, problem, first_column, memory.b);
        if (threadIdx.x == 0) {
            result = product.data[SB_RESULT] + problem.of[SB_RESULT] + group * all.group_stride;
            rows = static_cast<int>(sb_smaller(product.side[SB_LEFT].count - first_row, ROWS));
        }
        __syncthreads();
        const int64_t begin = group * all.group_terms;
        add_chains(all, begin, sb_smaller(begin + all.group_terms, product.terms.count), memory,
                   near);
        if (product.type[SB_RESULT] == SB_COMPUTED_TYPE || SB_BITS == 64 || Left <= PLAIN) {
            write<SB_COMPUTED_TYPE>(memory, result, rows);
        } else if (product.type[SB_RESULT] == SB_FLOAT16) {
            write<SB_FLOAT16>(memory, result, rows);
        } else {
            write<SB_BFLOAT16>(memory, result, rows);
        }
    }

  private:
    /* One term of a thread's lines. */
    struct factors {
        sb_scalar a[OWN_ROWS], b[OWN_COLUMNS];
    };

    SB_DEVICE int64_t take_position(const sb_product_axis &axis, int64_t &index) {
        const int64_t above = sb_quotient(index, &axis), position = index - above * axis.extent;
        index = above;
        return position;
    }

    /* The place of line `i` of the Own that a thread has, where Threads share the tile's lines. */
    template <int Own, int Threads> SB_DEVICE int place_of(int thread, int i) {
        constexpr int WIDTH = PACK_OF<Own>;
        return (i / WIDTH * Threads + thread) * WIDTH + i % WIDTH;
    }

    template <int Threads, int Own>
    SB_DEVICE void read_lines(const sb_scalar *term, int thread, sb_scalar (&values)[Own]) {
        SB_UNROLL
        for (int i = 0; i < Own; i += PACK_OF<Own>) {
            load_pack<PACK_OF<Own>>(term + place_of<Own, Threads>(thread, i), values + i);
        }
    }

    __device__ __forceinline__ void read(const shared &memory, int stage, int term, factors &to) {
        read_lines<DOWN>(memory.a.stages[stage] + term * left::PITCH, down, to.a);
        read_lines<ACROSS>(memory.b.stages[stage] + term * right::PITCH, across, to.b);
    }

    /* Going back and forth, each fma shares a factor with the one before. */
    __device__ __forceinline__ void multiply(const factors &term) {
        SB_UNROLL
        for (int row = 0; row < OWN_ROWS; row++) {
            SB_UNROLL
            for (int step = 0; step < OWN_COLUMNS; step++) {
                const int column = row % 2 ? OWN_COLUMNS - 1 - step : step;
                sums[row][column] = sb_fma(term.a[row], term.b[column], sums[row][column]);
            }
        }
    }

    /* Tabulates where the next 256 terms lie, and two stages more. Those from `end` on are copies
     * of the last, which are read and never used. */
    SB_DEVICE void find_terms(const sb_product &product, int64_t begin, int64_t end, int count,
                              shared &memory) {
        __syncthreads();
#pragma unroll 1
        for (int i = threadIdx.x; i < count + 2 * DEPTH; i += THREADS) {
            const sb_steps at =
                sb_spot_of(&product, product.terms, sb_smaller(begin + i, end - 1)).at;
            left::set_term(product, at, i, memory.a);
            right::set_term(product, at, i, memory.b);
        }
        __syncthreads();
    }

    /* Each read runs a step ahead of its use: global memory by a stage, shared memory by a term. */
    __device__ __forceinline__ void add_terms(int count, left &a, right &b, int &stage,
                                              shared &memory) {
        factors terms[2];
        read(memory, stage, 0, terms[0]);
#pragma unroll 1
        for (int stages = count / DEPTH, ahead = 2 * DEPTH; stages > 0; stages--, ahead += DEPTH) {
            SB_UNROLL
            for (int term = 0; term < DEPTH; term++) {
                if (term == DEPTH - 1) {
                    stage ^= 1;
                    a.stash(memory.a, stage);
                    b.stash(memory.b, stage);
                    __syncthreads();
                    a.fetch(memory.a, ahead);
                    b.fetch(memory.b, ahead);
                }
                read(memory, stage, (term + 1) % DEPTH, terms[(term + 1) % 2]);
                multiply(terms[term % 2]);
            }
        }
#pragma unroll 1
        for (int term = 0; term < count % DEPTH; term++) {
            read(memory, stage, term, terms[0]);
            multiply(terms[0]);
        }
    }

    __device__ __forceinline__ void add_chains(const tiled_product &all, int64_t begin, int64_t end,
                                               shared &memory, sb_scalar *near) {
        const sb_product &product = all.product;
        left a(product, all.by_terms[SB_LEFT], memory.a);
        right b(product, all.by_terms[SB_RIGHT], memory.b);
        int stage = 0;
        memset(sums, 0, sizeof sums);
        for (int chain = 0; begin < end; chain++) {
            const int count = static_cast<int>(sb_smaller(end - begin, SB_CHAIN));
            find_terms(product, begin, end, count, memory);
            if (chain == 0) {
                a.fetch(memory.a, 0);
                b.fetch(memory.b, 0);
                a.stash(memory.a, stage);
                b.stash(memory.b, stage);
                a.fetch(memory.a, DEPTH);
                b.fetch(memory.b, DEPTH);
                __syncthreads();
            }
            add_terms(count, a, b, stage, memory);
            begin += count;
            if (all.levels == 0) {
                continue; /* there is a single chain, of any length */
            }
#pragma unroll 1
            for (auto taken = static_cast<unsigned>(sb_levels_taken(chain, begin >= end)); taken;
                 taken &= taken - 1) {
                exchange<true>(waiting_at(all, __ffs(taken) - 1, near));
            }
            if (begin < end) {
                exchange<false>(waiting_at(all, __ffs(~chain) - 1, near));
                memset(sums, 0, sizeof sums);
            }
        }
    }

    SB_DEVICE sb_scalar *waiting_at(const tiled_product &all, int level, sb_scalar *near) {
        const int far = min(level, all.levels - 1) - all.near_levels;
        return far < 0 ? near
                       : all.waiting + (size_t{blockIdx.x} * (all.levels - all.near_levels) + far) *
                                           (ROWS * COLUMNS);
    }

    /* Adds the sums that wait at a level, or leaves ours there. A pack is reversed, so that a sum's
     * register does not lie in the same bank as that of its column's factor. */
    template <bool Adds> __device__ __forceinline__ void exchange(sb_scalar *level) {
        constexpr int WIDTH = PACK_OF<OWN_COLUMNS>;
        pack<WIDTH> *own = reinterpret_cast<pack<WIDTH> *>(level) + threadIdx.x;
        SB_UNROLL
        for (int i = 0; i < OWN_ROWS * OWN_COLUMNS / WIDTH; i++) {
            sb_scalar *ours = &sums[i * WIDTH / OWN_COLUMNS][i * WIDTH % OWN_COLUMNS];
            pack<WIDTH> values;
            if (Adds) {
                values = own[i * THREADS];
            }
            SB_UNROLL
            for (int j = 0; j < WIDTH; j++) {
                sb_scalar &value = values.at[WIDTH - 1 - j];
                Adds ? ours[j] += value : value = ours[j];
            }
            if (!Adds) {
                own[i * THREADS] = values;
            }
        }
    }

    /* Columns past the last are copies, and write the same bits to the same place. */
    template <sb_type Type>
    __device__ __forceinline__ void write(const shared &memory, char *result, int rows) {
        sb_scalar bias[OWN_COLUMNS];
        int64_t targets[OWN_COLUMNS];
        read_lines<ACROSS>(memory.b.bias, across, bias);
        SB_UNROLL
        for (int column = 0; column < OWN_COLUMNS; column++) {
            targets[column] = memory.b.target[place_of<OWN_COLUMNS, ACROSS>(across, column)];
        }
        __builtin_assume(__isGlobal(result));
        SB_UNROLL
        for (int row = 0; row < OWN_ROWS; row++) {
            const int place = place_of<OWN_ROWS, DOWN>(down, row);
            if (left::line_at(place) < rows) {
                char *const line = result + memory.a.target[place];
                const sb_scalar row_bias = memory.a.bias[place];
                sb_scalar values[OWN_COLUMNS];
                SB_UNROLL
                for (int column = 0; column < OWN_COLUMNS; column++) {
                    const sb_scalar sum = sums[row][column] + (row_bias + bias[column]);
                    /* An addition of float32 gives only the canonical NaN. */
                    values[column] = SB_BITS == 32 ? sum : sb_canonical(sum);
                    if (Right != LINE_PACKS) {
                        sb_write_result(Type, line + targets[column], sb_as_word(values[column]));
                    } else if (column % PACK == PACK - 1) {
                        store_pack<PACK>(line + targets[column + 1 - PACK],
                                         values + column + 1 - PACK);
                    }
                }
            }
        }
    }
};

template <class Tile>
__global__ void __launch_bounds__(Tile::THREADS, Tile::BLOCKS)
    tile_kernel(const __grid_constant__ tiled_product all) {
    __shared__ typename Tile::shared memory;
    extern __shared__ uint4 near[];
#if __CUDA_ARCH__ >= 900
    if (all.groups.extent > 1) {
        cudaTriggerProgrammaticLaunchCompletion(); /* of add_groups_kernel */
    }
#endif
    for (int64_t item = blockIdx.x; item < all.items; item += gridDim.x) {
        Tile().run(all, item, memory, reinterpret_cast<sb_scalar *>(near));
    }
}

} // namespace
