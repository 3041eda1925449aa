/* A row job on the device, and one thread's share of a row.
 *
 * Eight threads hold a group of 128 columns: each has 4 neighbours in every quarter of it. So a
 * thread adds its own 16 terms first, and a team's reduction continues the order of drivers/rows.h.
 */
#include <samebits/drivers/loss.h>

#include "packs.cuh"
#include "status.cuh"
#include "teams.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
constexpr int QUARTERS = 4, RUN = 4, QUARTER_COLUMNS = 32, GROUP_THREADS = 8;
constexpr int GROUP_COLUMNS = QUARTERS * QUARTER_COLUMNS;
constexpr int THREAD_COLUMNS = QUARTERS * RUN, BLOCK_COLUMNS = SB_THREADS * THREAD_COLUMNS;
constexpr int INPUT_ROOM = INPUTS > 0 ? INPUTS : 1;

struct row_job {
    int64_t columns;
    int type, reduction;
    int team;           /* threads for a row */
    int rows_per_block; /* a power of two */
    sb_row_slots slots;
    bool packed[SLOTS];
    double denominator;
    double *summed_denominator; /* replaces it, where not null */
    double *block_sums;
    uint64_t block_count;
    sb_status status;
    sb_grid<SLOTS> grid;
};

/* What a team needs of its row. */
struct row_place {
    setup prepared;
    int64_t inputs[INPUT_ROOM], output; /* offsets */
    sb_real weight, scale;
    bool valid, tame;
};

/* Whole: all its columns exist, move in packs and have the edges 0, 1, 2, ... */
template <bool Whole> struct share {
    int64_t first; /* column */
    int left;      /* columns from there to the row's end, up to a group's */
    int turn;      /* see ahead() */
    sb_real inputs[INPUT_ROOM][QUARTERS][RUN];
    sb_real terms[QUARTERS][RUN][SUMS];

    __device__ __forceinline__ share(const row_job &job, const row_place &row, int64_t chunk) {
        const int member = threadIdx.x & (job.team - 1);
        first = chunk + (member / GROUP_THREADS * GROUP_COLUMNS + member % GROUP_THREADS * RUN);
        left = static_cast<int>(min(job.columns - first, int64_t{GROUP_COLUMNS}));
        turn = 0;
        if (EDGES &&
            (Whole || (job.slots.edges == SB_NO_SLOT && left >= GROUP_COLUMNS - QUARTER_COLUMNS))) {
            /* Two threads that share a 32-byte sector turn alike. */
            const int last_edge = static_cast<int>(first | RUN) + RUN;
            const sb_real idle = busy_edges(&row.prepared).low - static_cast<sb_real>(last_edge);
            turn =
                (static_cast<int>(sb_max(sb_min(idle, GROUP_COLUMNS), 0)) + QUARTER_COLUMNS - 1) &
                -QUARTER_COLUMNS;
        }
    }

    /* The columns from `first` to a quarter's run. A thread takes its quarters in a cycle that
     * starts at the first busy one, so that a warp's rows do their costly edges together and skip
     * the rest together. No such turn changes the sum (0 + 2) + (1 + 3). */
    __device__ __forceinline__ int ahead(int quarter) const {
        return (quarter * QUARTER_COLUMNS + turn) & (GROUP_COLUMNS - 1);
    }

    __device__ __forceinline__ bool has(int quarter, int i) const {
        return Whole || ahead(quarter) + i < left;
    }

    __device__ __forceinline__ void load(const row_job &job, const row_place &row) {
        SB_UNROLL
        for (int input = 0; input < INPUTS; input++) {
            const sb_operand &operand = job.grid.operands[SB_SLOT_ARGS + input];
            const char *start = operand.data + row.inputs[input] + first * operand.last_stride;
            const bool packed = job.packed[SB_SLOT_ARGS + input];
            if (operand.type == SB_OWN_TYPE && (Whole || operand.last_stride == sizeof(sb_real))) {
                load_as(SB_OWN_TYPE, sizeof(sb_real), packed, start, inputs[input]);
            } else {
                load_as(operand.type, operand.last_stride, packed, start, inputs[input]);
            }
        }
    }

    __device__ __forceinline__ sb_real raise_peak(sb_real peak) const {
        SB_UNROLL
        for (int at = 0; at < THREAD_COLUMNS * PEAK; at++) {
            peak = sb_max(inputs[0][at / RUN][at % RUN], peak);
        }
        return peak;
    }

    __device__ __forceinline__ void make_terms(const row_job &job, const row_place &row,
                                               sb_real peak) {
        SB_UNROLL
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            memset(terms[quarter], 0, sizeof terms[quarter]);
            if (has(quarter, 0)) {
                make_run(job, row, peak, quarter);
            }
        }
    }

    __device__ __forceinline__ void add_terms(sb_real (&sums)[SUMS]) const {
        SB_UNROLL
        for (int sum = 0; sum < SUMS; sum++) {
            sb_real partials[RUN];
            SB_UNROLL
            for (int i = 0; i < RUN; i++) {
                partials[i] =
                    (terms[0][i][sum] + terms[2][i][sum]) + (terms[1][i][sum] + terms[3][i][sum]);
            }
            sums[sum] = (partials[0] + partials[1]) + (partials[2] + partials[3]);
        }
    }

    __device__ __forceinline__ void write(const row_job &job, const row_place &row,
                                          sb_row_fate fate, const sb_real *factors) const {
        sb_real results[QUARTERS][RUN];
        SB_UNROLL
        for (int at = 0; at < THREAD_COLUMNS; at++) {
            results[at / RUN][at % RUN] = emit(terms[at / RUN][at % RUN], factors) * row.scale;
        }
        const sb_operand &output = job.grid.operands[job.slots.per_column];
        char *start = output.data + row.output + first * output.last_stride;
        const bool packed = job.packed[job.slots.per_column];
        if (job.type == SB_OWN_TYPE && (Whole || output.last_stride == sizeof(sb_real)) &&
            fate == SB_ROW_GOOD) {
            store_as(SB_OWN_TYPE, sizeof(sb_real), packed, start, results);
            return;
        }
        SB_UNROLL
        for (int at = 0; at < THREAD_COLUMNS; at++) {
            results[at / RUN][at % RUN] =
                fate == SB_ROW_GOOD ? results[at / RUN][at % RUN] : sb_filler_for(fate);
        }
        store_as(job.type, output.last_stride, packed, start, results);
    }

  private:
    __device__ __forceinline__ void load_as(int type, int64_t stride, bool packed,
                                            const char *start,
                                            sb_real (&values)[QUARTERS][RUN]) const {
        SB_UNROLL
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            const bool in_packs = Whole || (packed && has(quarter, RUN - 1));
            const char *at = start + ahead(quarter) * stride;
            SB_UNROLL
            for (int i = 0; i < RUN && in_packs; i += SB_PER_BLOCK) {
                sb_load_pack(type, at + i * stride, values[quarter] + i);
            }
            SB_UNROLL
            for (int i = 0; i < RUN && !in_packs; i++) {
                values[quarter][i] =
                    has(quarter, i) ? sb_read_as<sb_real>(type, at + i * stride) : -SB_INFINITY;
            }
        }
    }

    __device__ __forceinline__ void store_as(int type, int64_t stride, bool packed, char *start,
                                             const sb_real (&values)[QUARTERS][RUN]) const {
        SB_UNROLL
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            const bool in_packs = Whole || (packed && has(quarter, RUN - 1));
            char *at = start + ahead(quarter) * stride;
            SB_UNROLL
            for (int i = 0; i < RUN; i++) {
                if (in_packs && i % SB_PER_BLOCK == 0) {
                    sb_store_pack(type, at + i * stride, values[quarter] + i);
                } else if (!in_packs && has(quarter, i)) {
                    sb_write_result(sb_type(type), at + i * stride, sb_as_word(values[quarter][i]));
                }
            }
        }
    }

    SB_DEVICE void fill_edges(const row_place &row, const sb_real (&edges)[RUN + 1],
                              sb_real (&at_edges)[RUN + 1]) {
        const sb_range busy = busy_edges(&row.prepared);
        const bool below = edges[RUN] < busy.low;
        SB_UNROLL
        for (int i = 0; i <= RUN; i++) {
            at_edges[i] = below ? sb_const(-0.0) : 0;
        }
        if (!below && !(edges[0] > busy.high)) {
            SB_UNROLL
            for (int i = 0; i <= RUN; i++) {
                at_edges[i] = at_edge(&row.prepared, edges[i]);
            }
        }
    }

    __device__ __forceinline__ void make_run(const row_job &job, const row_place &row, sb_real peak,
                                             int quarter) {
        const sb_operand &table = job.grid.operands[job.slots.edges];
        const bool listed = !Whole && job.slots.edges != SB_NO_SLOT;
        sb_real edges[RUN + 1], at_edges[RUN + 1];
        SB_UNROLL
        for (int i = 0; i <= RUN && EDGES; i++) {
            edges[i] = static_cast<sb_real>(static_cast<int>(first) + ahead(quarter)) +
                       static_cast<sb_real>(i);
            if (listed) {
                const int64_t edge = first + min(ahead(quarter) + i, left);
                edges[i] = sb_read_as<sb_real>(table.type, table.data + edge * table.last_stride);
            }
        }
        if (EDGES) {
            fill_edges(row, edges, at_edges);
        }
        if (row.tame && !listed) {
            fill_columns(row, peak, quarter, edges, at_edges, false, true);
        } else {
            fill_columns(row, peak, quarter, edges, at_edges, listed, false);
        }
    }

    __device__ __forceinline__ void fill_columns(const row_place &row, sb_real peak, int quarter,
                                                 const sb_real *edges, const sb_real *at_edges,
                                                 bool listed, bool tame) {
        SB_UNROLL
        for (int i = 0; i < RUN; i++) {
            sb_column column{};
            column.tame = tame;
            column.peak = peak;
            SB_UNROLL
            for (int input = 0; input < INPUTS; input++) {
                column.input[input] = inputs[input][quarter][i];
            }
            if (EDGES) {
                column.left = edges[i];
                column.width = listed ? edges[i + 1] - edges[i] : 1;
                column.at_left = at_edges[i];
                column.at_right = at_edges[i + 1];
            }
            add_up(&row.prepared, &column, terms[quarter][i]);
            for (sb_real &term : terms[quarter][i]) {
                term = has(quarter, i) ? term : 0;
            }
        }
    }
};

} // namespace
