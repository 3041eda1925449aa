/* The map and rejection driver: fills a tile, draws for it, runs the kernel, writes it out. */
#include "across.h"
#include "along.h"

/* Segments lie along the axis nearest to the output's memory that makes them this long. */
enum { FAIR_SEGMENT = 32 };

static void choose_segments(element_work *work) {
    const sb_loop *loop = work->job->loop;
    work->axis = loop->run_axis;
    work->period = 1;
    for (int axis = loop->rank - 1; axis >= 0; axis--) {
        const int period =
            axis == loop->run_axis || work->draw_count == 0 ? 1 : period_of(&loop->axes[axis]);
        if (loop->axes[axis].extent >= (int64_t)FAIR_SEGMENT * period) {
            work->axis = axis;
            work->period = period;
            break;
        }
    }
    for (int slot = 0; slot < work->job->slot_count; slot++) {
        work->strides[slot] = loop->axes[work->axis].stride[slot] * work->period;
    }
    /* Along any other axis, the lines of memory that a segment meets must last for the next. */
    work->piece =
        sb_fewer(loop->axes[work->axis].extent, work->axis == loop->rank - 1 ? TILE : DEPTH);
}

static void share_out(element_work *work, sb_range_runner *run_ranges) {
    const sb_job *job = work->job;
    if (work->axis == job->loop->run_axis) {
        run_ranges(job, sb_walk_length(job->loop, work->piece), work->piece, run_along, work);
    } else {
        const int64_t patches = count_patches(work);
        run_ranges(job, patches, job->loop->count / patches, run_across, work);
    }
}

sb_code sb_run_elements(const sb_element_entry *entry, const sb_job *job,
                        sb_range_runner *run_ranges) {
    sb_real prepared[SB_MAX_SETUP_FIELDS];
    element_work work;
    work.entry = entry;
    work.job = job;
    work.fast_path = false;
    work.spared = 0;
    work.prepared = job->varying ? NULL : prepared;
    if (!job->varying && !entry->prepare(job, prepared, &work.fast_path, &work.spared)) {
        return SB_BAD_VALUE;
    }
    work.origin = job->origin;
    work.placed = !job->shift || sb_apply_shift(job->shift, &work.origin);
    work.draw_count = entry->normals + entry->words;
    work.tensor_count = 0;
    for (int slot = SB_SLOT_ARGS; slot < job->slot_count; slot++) {
        work.tensor_count += job->operands[slot].kind == SB_TENSOR;
    }
    choose_segments(&work);
    work.can_fail = job->varying || entry->retry_words > 0 || !work.placed ||
                    (job->op->flags & SB_OP_BAD_RESULTS);
    /* A retry reads the arguments again, so it must not find results in their place. */
    work.can_write_through =
        sb_takes_results(&job->operands[SB_SLOT_OUTPUT], work.strides[SB_SLOT_OUTPUT]) &&
        !(job->in_place && entry->retry_words > 0);
    share_out(&work, run_ranges);
    return SB_OK;
}
