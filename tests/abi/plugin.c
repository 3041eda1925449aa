/* A plugin as the first release built it. Never make it follow a change of the headers.
 *
 * Its op gives each element scale * x plus its logical index, and flags a negative x. It follows
 * the job by hand, as the drivers that are linked into a real plugin do. */
#include "0.1.0/samebits.h"

enum { X = SB_SLOT_ARGS, SCALE };

static int64_t offset_of(const sb_loop *loop, int64_t step, int slot) {
    int64_t offset = 0;
    for (int axis = loop->rank - 1; axis >= 0; step /= loop->axes[axis--].extent) {
        offset += step % loop->axes[axis].extent * loop->axes[axis].stride[slot];
    }
    return offset;
}

static double *element_of(const sb_job *job, int64_t step, int slot) {
    return (double *)(job->operands[slot].data + offset_of(job->loop, step, slot));
}

static void fill_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = data;
    (void)task;
    for (int64_t step = begin; step < end; step++) {
        const double x = *element_of(job, step, X);
        const int64_t logical = job->origin + offset_of(job->loop, step, SB_SLOT_LOGICAL);
        *element_of(job, step, SB_SLOT_OUTPUT) =
            job->operands[SCALE].scalar.real * x + (double)logical;
        if (x < job->operands[X].low) {
            *bad = (sb_tally){bad->count + 1, offset_of(job->loop, step, SB_SLOT_INDEX)};
        }
    }
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    enum { COST = 1 << 20 }; /* so that each element is a task */
    if (job->type != SB_FLOAT64 || job->operands[X].type != SB_FLOAT64 || job->varying) {
        return SB_BAD_VALUE;
    }
    run_ranges(job, job->loop->count, COST, fill_range, (void *)job);
    return SB_OK;
}

static const sb_param x = {sizeof x,
                           "x",
                           "The input.",
                           SB_ROLE_INPUT,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = {"a number from 0 to 100", 0, 100}};
static const sb_param scale = {sizeof scale, "scale", "Its factor.", .default_value = 10};
static const sb_output out = {sizeof out, "out", SB_EXTENT_ELEMENTS};
static const sb_param *const params[] = {&x, &scale, NULL};
static const sb_output *const outputs[] = {&out, NULL};
static const sb_op op = {sizeof op,
                         "ramp",
                         1,
                         "scale * x plus the logical index.",
                         SB_FORM_ELEMENTS,
                         .types = SB_TYPE_BIT(SB_FLOAT64),
                         .default_type = SB_FLOAT64,
                         .params = params,
                         .outputs = outputs};
static const sb_cpu_entry entry = {sizeof entry, NULL, run};
static const sb_kernel kernel = {sizeof kernel, "ramp",   1,  SB_FORM_ELEMENTS,
                                 kDLCPU,        "scalar", 64, &entry};

const sb_plugin *sb_plugin_entry(const sb_host *host) {
    static const sb_op *const ops[] = {&op};
    static const sb_kernel *const kernels[] = {&kernel};
    static const sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, "ramp", ops, 1, kernels, 1};
    if (host->struct_size < sizeof *host || host->abi < SB_PLUGIN_ABI) {
        host->fail(SB_PLUGIN_ERROR, "the host is older than the first release");
        return NULL;
    }
    return &plugin;
}
