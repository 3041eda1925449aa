/* What the descriptors of the phases share. */
#pragma once

#include <inttypes.h>
#include <samebits/descriptor.h>
#include <samebits/inquiry.h>

enum { MOST_CLASSES = 1 << 30 };

#define PHASE_OP                                                                                   \
    .version = 1, .form = SB_FORM_SHAPED, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32

#define SHARD_LOGITS(name)                                                                         \
    SB_PARAM(name, "This shard's logits. Any columns past the last class are padding.",            \
             SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = "columns", SB_EXAMPLE(-8, 8))

#define SHARD_CLASSES                                                                              \
    SB_PARAM("classes", "The number of classes in all shards together.", SB_ROLE_COUNT,            \
             .flags = SB_PARAM_REQUIRED)

#define SHARD_PLACE                                                                                \
    SB_PARAM("first_class", "The index of this shard's first class.",                              \
             .precision = SB_PRECISION_INT64, .flags = SB_PARAM_REQUIRED,                          \
             .domain = {"an integer from 0 to 2^30", 0, MOST_CLASSES, 0, 0}, SB_EXAMPLE(0, 1)),    \
        SHARD_CLASSES

#define SHARD_PEAKS(name, role)                                                                    \
    SB_PARAM(name, "The results of shard_peak, gathered from all shards.", role,                   \
             .flags = SB_PARAM_REQUIRED, .axes = "shards", SB_EXAMPLE(8, 9, .axes = "3"))

#define SHARD_LABELS(name)                                                                         \
    SB_PARAM(name, "The index of the class that is to be scored in each row.",                     \
             .precision = SB_PRECISION_INT64, .flags = SB_PARAM_REQUIRED,                          \
             SB_EXAMPLE(.kind = SB_EXAMPLE_LABEL))

/* Kernels count classes, columns and shards in 32 bits. `classes` is that parameter's position. */
static inline const char *check_extents(const sb_shaping *call, int classes) {
    bool fits = classes < 0 || call->options[classes] <= MOST_CLASSES;
    for (int param = 0; param <= classes || param == 0; param++) {
        fits &= call->inner[param].rank == 0 || call->inner[param].extents[0] <= MOST_CLASSES;
    }
    return fits ? NULL : "at most 2^30 classes";
}

/* Of an op that has a parameter `classes`, and its labels second. */
static inline bool explain_class(sb_inquiry *inquiry) {
    const sb_job *job = inquiry->job;
    const int64_t classes =
        (int64_t)job->operands[SB_SLOT_ARGS + sb_param_index(job->op, "classes")].scalar.words[0];
    const double label = inquiry->read(inquiry, SB_SLOT_ARGS + 1, 0);
    return (label < 0 || label >= (double)classes) &&
           inquiry->blame(inquiry, SB_SLOT_ARGS + 1, 0, "a class in [0, %" PRId64 ")%s", classes,
                          sb_param_index(job->op, "ignore_index") < 0 ? "" : ", or ignore_index");
}
