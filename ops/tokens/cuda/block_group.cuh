/* A crew: the blocks that share a long row. A cooperative launch makes them all resident, so they
 * can wait for each other. They meet over three pages of the workspace in turn: while one is
 * written, the last may still be read, and the next is cleared. */
#pragma once

namespace {

constexpr int LARGEST_CREW = SB_THREADS;

struct page {
    unsigned long long counts[SB_BINS], weights[SB_BINS];
    unsigned listed;
    sb_place list[SB_LISTED];
    uint64_t notes[LARGEST_CREW][2];
};

/* The workspace has one of these for each row, which starts as zero, and then three pages each. */
struct turnstile {
    unsigned arrivals, rest_of_sector[7];
};

constexpr size_t CREW_WORKSPACE = sizeof(turnstile) + 3 * sizeof(page);

struct crew {
    int size, rank;
    unsigned meetings;
    unsigned *arrivals;
    page *pages;

    SB_DEVICE crew of(const select_job &job, unsigned row) {
        turnstile *turnstiles = static_cast<turnstile *>(job.workspace);
        return {job.team, static_cast<int>(blockIdx.x - row * job.team), 0,
                &turnstiles[row].arrivals,
                reinterpret_cast<page *>(turnstiles + job.grid.steps) + size_t{row} * 3};
    }

    /* The page of the next meeting. From the second meeting on, its sums start as zero. */
    __device__ __forceinline__ page &open_page() const {
        return pages[meetings % 3];
    }

    /* Every block posts a note, and thread i gets that of block i, or else `absent`. */
    template <class Note> __device__ __forceinline__ Note meet(Note own, Note absent) {
        static_assert(sizeof own <= sizeof page::notes[0]);
        page &open = open_page();
        meetings++;
        if (rank == 0) {
            page &next = open_page();
            next.counts[threadIdx.x] = next.weights[threadIdx.x] = 0;
            if (threadIdx.x == 0) {
                next.listed = 0;
            }
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            *reinterpret_cast<Note *>(open.notes[rank]) = own;
            __threadfence();
            atomicAdd(arrivals, 1);
            while (*static_cast<volatile unsigned *>(arrivals) < meetings * size) {
            }
            __threadfence();
        }
        __syncthreads();
        return threadIdx.x < size ? *reinterpret_cast<const Note *>(open.notes[threadIdx.x])
                                  : absent;
    }
};

struct bounds {
    sb_real high, low;
};

SB_DEVICE bounds block_bounds(bounds own) {
    sb_real largest[] = {own.high, -own.low};
    sb_team_reduce(SB_THREADS, largest, [](sb_real a, sb_real b) { return max(a, b); });
    return {largest[0], -largest[1]};
}

/* The greatest high and the least low of all the crew's threads. */
SB_DEVICE bounds crew_bounds(crew &blocks, bounds own) {
    own = block_bounds(own);
    return blocks.size == 1 ? own : block_bounds(blocks.meet(own, own));
}

} // namespace
