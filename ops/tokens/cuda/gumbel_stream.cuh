/* Gumbel-max without filters, in one pass. A warp reads 2048 columns at a time, and keeps only the
 * maximum of each pack. It then scores the few packs whose maximum their group's noise could lift
 * to the best score so far. */
#pragma once

#include "gumbel_teams.cuh"

namespace {

/* A lane has four groups, whose words are one Philox block. */
constexpr int LANE_COLUMNS = 4 * SB_GROUP, LANE_PACKS = LANE_COLUMNS / PACK;
constexpr int WARP_COLUMNS = LANE_COLUMNS * SB_WARP;

/* For each warp and lane. The padding spreads the lanes over the banks. */
__shared__ __align__(16) sb_real pack_maxima[SB_WARPS][SB_WARP][LANE_PACKS + 16 / sizeof(sb_real)];

/* +inf where some value is NaN. */
SB_DEVICE sb_real pack_maximum(const sb_real *values) {
    sb_real most = values[0];
    SB_UNROLL
    for (int i = 1; i < PACK; i++) {
#if __CUDA_ARCH__ >= 800 && SB_BITS == 32
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(most) : "f"(values[i]));
#else
        most = values[i] > most || sb_is_nan(values[i]) ? values[i] : most;
#endif
    }
    return sb_is_nan(most) ? SB_INFINITY : most;
}

template <class Element> struct alignas(sizeof(Element) == 2 ? 8 : 16) element_pack {
    Element at[PACK];
};

/* For adjacent elements, whose -inf is `lowest`. If `Whole`, a pack is one load. */
template <bool Whole, class Element, class Convert>
SB_DEVICE void reduce_packs(const char *data, int count, Element lowest, Convert convert) {
    using pack = element_pack<Element>;
    using words = std::conditional_t<sizeof(pack) == 8, uint2, uint4>;
    constexpr int TOGETHER = PER_THREAD; /* packs, which fill 64 registers */
    constexpr int ROUND = SB_WARP * PACK;
    const int lane = threadIdx.x % SB_WARP;
    const Element *from = reinterpret_cast<const Element *>(data) + lane * PACK;
    auto *to = pack_maxima[threadIdx.x / SB_WARP] + lane / LANE_PACKS;
    count -= lane * PACK;
#pragma unroll 1
    for (int done = 0; done < LANE_PACKS; done += TOGETHER) {
        words whole[TOGETHER][sizeof(pack) / sizeof(words)];
        pack packs[TOGETHER];
        SB_UNROLL
        for (int i = 0; i < TOGETHER; i++) {
            const int left = count - i * ROUND;
            packs[i] = {lowest, lowest, lowest, lowest};
            memcpy(whole[i], &packs[i], sizeof(pack));
            SB_UNROLL
            for (int j = 0; j < (Whole ? SB_COUNT(whole[i]) : PACK); j++) {
                if (Whole && left > 0) {
                    whole[i][j] = __ldg(reinterpret_cast<const words *>(from + i * ROUND) + j);
                } else if (!Whole && left > j) {
                    packs[i].at[j] = __ldg(from + i * ROUND + j);
                }
            }
        }
        SB_UNROLL
        for (int i = 0; i < TOGETHER; i++) {
            if (Whole) {
                memcpy(&packs[i], whole[i], sizeof(pack));
            }
            sb_real values[PACK];
            each_slot<PACK>(PACK, [&](int j) { values[j] = convert(packs[i].at[j]); });
            to[i * ROUND / LANE_COLUMNS][lane % LANE_PACKS] = pack_maximum(values);
        }
        from += TOGETHER * ROUND;
        to += TOGETHER * ROUND / LANE_COLUMNS;
        count -= TOGETHER * ROUND;
    }
}

/* For any type and stride. */
SB_DEVICE void reduce_spread_packs(strip from, int count) {
#pragma unroll 1
    for (int first = threadIdx.x % SB_WARP * PER_THREAD; first < WARP_COLUMNS;
         first += SB_WARP * PER_THREAD) {
        sb_real values[PER_THREAD];
        load_values(from.from(first), PER_THREAD, count - first, values);
        sb_real *to = pack_maxima[threadIdx.x / SB_WARP][first / LANE_COLUMNS];
        each_slot<PER_THREAD / PACK>(PER_THREAD / PACK, [&](int i) {
            to[first % LANE_COLUMNS / PACK + i] = pack_maximum(values + i * PACK);
        });
    }
}

/* Fills the warp's pack_maxima from the first `count` columns of `from`. The rest count as -inf. */
SB_DEVICE void find_pack_maxima(strip from, int count) {
    const auto reduce = [&](auto lowest, auto convert) {
        const auto address = reinterpret_cast<uintptr_t>(from.data);
        if (address % alignof(element_pack<decltype(lowest)>) == 0 && count % PACK == 0) {
            reduce_packs<true>(from.data, count, lowest, convert);
        } else {
            reduce_packs<false>(from.data, count, lowest, convert);
        }
    };
    if (from.type == SB_OWN_TYPE && from.stride == sizeof(sb_real)) {
        reduce(-SB_INFINITY, [](sb_real x) { return x; });
    } else if (!sb_is_half(from.type) || from.stride != 2) {
        reduce_spread_packs(from, count);
    } else if (from.type == SB_BFLOAT16) {
        reduce(uint16_t{0xFF80}, sb_from_bfloat16);
    } else {
        reduce(uint16_t{0xFC00}, sb_from_float16);
    }
}

template <class Value> struct alignas(16) per_pack { Value at[LANE_PACKS]; };

/* A good class that one of a block's warps has found in a row, which spares the others most of
 * their scoring. Any class will do, so they overwrite it without a lock. */
struct shared_lead {
    volatile uint64_t value_and_noise;

    __device__ __forceinline__ void set(sb_candidate lead) {
        value_and_noise = __float_as_uint(SB_BY_WIDTH(lead.value, __double2float_rd(lead.value))) |
                          uint64_t{__float_as_uint(lead.noise)} << 32;
    }

    __device__ __forceinline__ sb_real score(const sb_draw &draw, sb_real peak) const {
        const uint64_t both = value_and_noise;
        return sb_rough_score(&draw, peak, __uint_as_float(both), __uint_as_float(both >> 32));
    }
};

struct warp_search {
    shared_lead &lead;
    sb_real peak = -SB_INFINITY;           /* of the columns so far; +inf if one was bad */
    sb_candidate best = sb_no_candidate(); /* of this lane */

    /* Takes the columns from `first` on, and before `end`. */
    __device__ __forceinline__ void step(const sb_draw &draw, const strip &logits, int first,
                                         int end) {
        __syncwarp();
        find_pack_maxima(logits.from(first), min(end - first, WARP_COLUMNS));
        __syncwarp();
        const int lane = threadIdx.x % SB_WARP, own_first = first + lane * LANE_COLUMNS;
        sb_real *own = pack_maxima[threadIdx.x / SB_WARP][lane], own_peak = peak;
        const auto maxima = *reinterpret_cast<const per_pack<sb_real> *>(own);
        each_slot<LANE_PACKS>(LANE_PACKS, [&](int i) { own_peak = max(own_peak, maxima.at[i]); });
        peak = warp_peak(own_peak);
        if (!sb_is_good_peak(peak)) {
            return;
        }
        const sb_key words = sb_block_at(draw.key, SB_GROUP_WORDS, own_first / LANE_COLUMNS);
        sb_real floor = floor_under(
            draw, max(sb_rough_score(&draw, peak, best.value, best.noise), lead.score(draw, peak)));
        /* A pack's bound has the pack's number in its low bits, which its margin allows. */
        per_pack<int> bounds;
        each_slot<LANE_PACKS>(LANE_PACKS, [&](int i) {
            const sb_real bound = sb_noise_bound(words.words[i * PACK / SB_GROUP]);
            const int rank = rank_of(sb_rough_score(&draw, peak, maxima.at[i], bound));
            bounds.at[i] = (rank & -LANE_PACKS) | i;
        });
        /* They wait where the maxima were, which frees their registers. */
        __syncwarp();
        *reinterpret_cast<per_pack<int> *>(own) = bounds;
        for (int tried = INT32_MAX;;) {
            __syncwarp();
            bounds = *reinterpret_cast<const per_pack<int> *>(own);
            int next = 0;
            each_slot<LANE_PACKS>(LANE_PACKS, [&](int i) {
                next = bounds.at[i] < tried ? max(next, bounds.at[i]) : next;
            });
            const bool open = next >= rank_of(floor);
            if (!__any_sync(SB_ALL_LANES, open)) {
                return;
            }
            const int pack = next % LANE_PACKS, column = own_first + pack * PACK;
            score_pack(draw, logits, column, open ? end - column : 0,
                       sb_word_of(words, pack * PACK / SB_GROUP), floor);
            tried = next;
            const sb_real own_score = sb_rough_score(&draw, peak, best.value, best.noise);
            const sb_real lead_score = lead.score(draw, peak);
            if (own_score >= floor && own_score > lead_score) {
                lead.set(best);
            }
            floor = max(floor, lead_score - draw.slack);
        }
    }

  private:
    SB_DEVICE sb_real warp_peak(sb_real own) {
        return SB_BY_WIDTH(sb_value_at_depth(~team_largest(SB_WARP, ~sb_depth_of(own))),
                           team_largest(SB_WARP, own));
    }

    SB_DEVICE sb_real floor_under(const sb_draw &draw, sb_real own_score) {
        const unsigned rank = rank_of(max(own_score, sb_const(SB_LEAST_NOISE)));
        return floor_at(draw, team_largest(SB_WARP, rank));
    }

    __device__ __forceinline__ void score_pack(const sb_draw &draw, strip logits, int first,
                                               int count, uint32_t group_word, sb_real &floor) {
        sb_candidate rival = sb_no_candidate();
        sb_real scores[PACK], top = -SB_INFINITY;
        unsigned doubtful = 0; /* a bit for each class that needs a closer look */
        if (count > 0) {
            sb_real values[PACK];
            load_values(logits.from(first), PACK, count, values);
            const sb_group group = sb_group_of(draw.key, first / SB_GROUP, group_word);
            const sb_key words = sb_block_at(draw.key, SB_CLASS_WORDS, first / PACK);
            each_slot<PACK>(PACK, [&](int i) {
                const bool kept = values[i] > -SB_INFINITY;
                const bool extreme = sb_is_extreme(words.words[i]);
                const sb_real noise =
                    sb_rough_noise(group, first + i, sb_rough_exponential(words.words[i]));
                scores[i] =
                    kept && !extreme ? sb_rough_score(&draw, peak, values[i], noise) : -SB_INFINITY;
                doubtful |= kept && extreme ? 1U << i : 0;
                if (scores[i] > top) {
                    top = scores[i];
                    rival = {values[i], static_cast<float>(noise), first + i};
                }
            });
        }
        floor = max(floor, floor_under(draw, top));
        if (top >= floor) {
            each_slot<PACK>(PACK, [&](int i) { doubtful |= scores[i] >= floor ? 1U << i : 0; });
            doubtful &= ~(1U << (rival.column - first));
            best = sb_better(&draw, best, rival);
        }
        for (; doubtful; doubtful &= doubtful - 1) {
            const int column = first + __ffs(doubtful) - 1;
            best = with_class(draw, best, logits[column], column);
        }
    }
};

SB_DEVICE void write_best(const token_job &job, const row_places &places, int team,
                          const sb_draw &draw, sb_candidate own, bool present) {
    sb_real peak;
    const bool wins = has_best(team, draw, own, peak);
    const bool reports = present && !sb_is_good_peak(peak) && threadIdx.x % team == 0;
    if (wins || reports) {
        sb_write_integer(sb_type(places.output.type), places.output.data,
                         wins ? own.column : int64_t{-1});
    }
    report_if(reports, job, places);
}

/* job.team is the number of a row's warps, a power of two. */
__global__ void __launch_bounds__(SB_THREADS, 2)
    stream_kernel(const __grid_constant__ token_job job) {
    const uint64_t warp = sb_thread_number() / SB_WARP, row = warp >> (__ffs(job.team) - 1);
    const bool present = row < job.grid.steps;
    row_places places;
    sb_law law;
    const bool valid = open_row(job, present ? row : 0, places, law);
    const warp_task &task = start_task(job, places, law);
    __shared__ shared_lead leads[SB_WARPS];
    if (threadIdx.x < SB_WARPS) {
        leads[threadIdx.x].set(sb_no_candidate());
    }
    __syncthreads();
    warp_search search = {leads[threadIdx.x / SB_WARP & -job.team]};
    const int end = present && valid ? job.columns : 0;
#pragma unroll 1
    for (int first = (warp & (job.team - 1)) * WARP_COLUMNS; first < end;
         first += job.team * WARP_COLUMNS) {
        search.step(task.draw, task.places.values, first, end);
    }
    sb_candidate own = search.best;
    own.value = search.peak > SB_LARGEST ? SB_INFINITY : own.value;
    if (job.team <= SB_WARPS) {
        write_best(job, task.places, job.team * SB_WARP, task.draw, own, present);
        return;
    }
    sb_real peak;
    sb_candidate *partial = static_cast<sb_candidate *>(job.workspace) + blockIdx.x;
    if (has_best(SB_THREADS, task.draw, own, peak)) {
        *partial = own;
    } else if (!sb_is_good_peak(peak) && threadIdx.x == 0) {
        *partial = {peak, 0, -1};
    }
}

/* A warp for each row. */
__global__ void merge_kernel(const __grid_constant__ token_job job) {
    const uint64_t row = sb_thread_number() / SB_WARP;
    if (row >= job.grid.steps) {
        return;
    }
    row_places places;
    sb_law law;
    open_row(job, row, places, law);
    const sb_draw draw = draw_at(job, places, law);
    const int blocks = job.team / SB_WARPS;
    const sb_candidate *partials = static_cast<sb_candidate *>(job.workspace) + row * blocks;
    sb_candidate own = sb_no_candidate();
#pragma unroll 1
    for (int block = threadIdx.x % SB_WARP; block < blocks && own.value <= SB_LARGEST;
         block += SB_WARP) {
        const sb_candidate rival = partials[block];
        if (rival.column >= 0) {
            own = sb_better(&draw, own, rival);
        } else if (rival.value > SB_LARGEST) {
            own = rival;
        }
    }
    write_best(job, places, SB_WARP, draw, own, true);
}

/* The warps that share a row. Beyond a block's, each block leaves its best candidate in the
 * workspace. A warp's first step scores the most packs, so there are no more than fill the GPU:
 * once if they nearly do, and else twice at least, which shortens the last wave. */
int warps_per_row(const sb_job *job) {
    constexpr int64_t WAVE = 2048;
    const int64_t steps = (job->inner[SB_SLOT_VALUES].extents[0] - 1) / WARP_COLUMNS + 1;
    int warps = 1;
    for (int64_t all = job->loop->count; warps < steps && all < 2 * WAVE; all *= 2) {
        if (all > WAVE * 3 / 4 && all <= WAVE) {
            break;
        }
        warps *= 2;
    }
    return warps;
}

size_t stream_workspace(const sb_job *job) {
    const int blocks = warps_per_row(job) / SB_WARPS;
    return blocks > 1 ? job->loop->count * blocks * sizeof(sb_candidate) : 0;
}

int launch_stream(const sb_job *job, token_job &described) {
    const uint64_t rows = described.grid.steps;
    described.team = warps_per_row(job);
    const int error =
        sb_launch(stream_kernel, sb_divide_up(rows * described.team, SB_WARPS), job, described);
    return error || described.team <= SB_WARPS
               ? error
               : sb_launch(merge_kernel, sb_divide_up(rows, SB_WARPS), job, described);
}

} // namespace
