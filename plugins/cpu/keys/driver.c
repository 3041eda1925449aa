/* The key driver. */
#include "kernel/drivers/place.h"

#include "entry.h"
#include "plugins/cpu/arrays/draws.h"
#include "plugins/cpu/tasks.h"
#include "plugins/cpu/walk.h"

#if SB_BITS == 64

enum { BATCH = 64, KEY_COST = 16 /* in elements */ };

typedef struct {
    const sb_key_entry *entry;
    const sb_job *job;
} key_work;

static void derive_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const key_work *work = data;
    const sb_job *job = work->job;
    const sb_operand *output = &job->operands[SB_SLOT_OUTPUT];
    uint64_t numbers[BATCH] = {0}, halves[2][BATCH] = {{0}};
    char *targets[BATCH];
    sb_walk walk;
    (void)task, (void)bad;
    sb_walk_start(&walk, job, 1, begin);
    for (; begin < end; begin += BATCH) {
        const int count = sb_fewer(end - begin, BATCH);
        for (int i = 0; i < count; i++, sb_walk_next(&walk)) {
            const sb_draw_key key = sb_pairs_of(
                sb_key_at(&job->operands[SB_SLOT_KEYS], walk.offset[SB_SLOT_KEYS], job->key));
            halves[0][i] = key.seed;
            halves[1][i] = key.stream;
            numbers[i] =
                sb_key_number(&job->operands[SB_SLOT_ARGS], sb_counts_keys(job), walk.offset);
            targets[i] = output->data + walk.offset[SB_SLOT_OUTPUT];
        }
        work->entry->derive(job, count, numbers, halves[0], halves[1]);
        for (int i = 0; i < count; i++) {
            for (int word = 0; word < 4; word++) {
                *(uint32_t *)(targets[i] + word * output->last_stride) =
                    (uint32_t)(halves[word / 2][i] >> word % 2 * 32);
            }
        }
    }
}

sb_code sb_run_keys(const sb_key_entry *entry, const sb_job *job, sb_range_runner *run_ranges) {
    key_work work = {entry, job};
    run_ranges(job, job->loop->count, KEY_COST, derive_range, &work);
    return SB_OK;
}

#endif
