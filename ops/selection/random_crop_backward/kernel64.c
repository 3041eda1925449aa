#define SB_OP "random_crop_backward"
#define SB_SCATTERS 1
#include "../random_crop/windows.h"

/* With a limit of 0 no pick is valid, so a gather fills its target with the bad value. */
static int clear_output(const sb_job *job, sb_runner runner) {
    const sb_inner *out = &job->inner[SB_SLOT_OUTPUT];
    char *data = job->operands[SB_SLOT_OUTPUT].data;
    const sb_copy zeros = {data, data, (const int64_t *)job->workspace, 0, 0, 0};
    sb_gather fill = {zeros, sb_type_size((sb_type)job->type)};
    sb_start_subjob(&fill.steps, job);
    fill.steps.job.slot_count = SB_GATHER_SLOTS;
    for (int i = 0; i < job->loop->rank; i++) {
        const int64_t stride = job->loop->axes[i].stride[SB_SLOT_OUTPUT];
        sb_gather_along(&fill, job->loop->axes[i].extent, 0, stride, stride);
    }
    for (int i = 0; i < out->rank; i++) {
        sb_gather_along(&fill, out->extents[i], 0, out->strides[i], out->strides[i]);
    }
    return sb_run_gather(&fill, runner);
}

static int run_selection(const sb_job *job, sb_runner runner) {
    const sb_inner *window = &job->inner[SB_SLOT_ARGS];
    bool is_empty = false;
    for (int i = 0; i < window->rank; i++) {
        is_empty |= window->extents[i] == 0;
    }
    const int error = clear_output(job, runner);
    return error || is_empty ? error : copy_windows(job, runner);
}

#include "../schedule.h"
