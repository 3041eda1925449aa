/* What the descriptors of the losses with integer labels share. Both have the prediction and then
 * the labels first. */
#pragma once

#include <inttypes.h>
#include <samebits/inquiry.h>

#include "row_loss_params.h"

enum { DEFAULT_IGNORE_INDEX = -100, LABELS_SLOT = SB_SLOT_ARGS + 1 };

#define ROW_LABELS                                                                                 \
    SB_PARAM("target", "The index of the class that is to be scored in each row.",                 \
             .precision = SB_PRECISION_INT64, .flags = SB_PARAM_REQUIRED,                          \
             SB_EXAMPLE(.kind = SB_EXAMPLE_LABEL))

#define ROW_IGNORE_INDEX                                                                           \
    SB_PARAM("ignore_index",                                                                       \
             "Rows with this label are left out of the loss, as padding usually is.",              \
             .precision = SB_PRECISION_INT64, .default_value = DEFAULT_IGNORE_INDEX,               \
             SB_EXAMPLE(-100, -1))

#define ROW_CLASS_WEIGHTS                                                                          \
    SB_PARAM("class_weights", "A weight for each class.", SB_ROLE_COLUMNS,                         \
             .flags = SB_PARAM_OPTIONAL | SB_PARAM_SHARED, .axes = "classes",                      \
             SB_EXAMPLE(0.25, 2, .sets = 2))

/* The row drivers know this flag by its name. */
#define ROW_NAN_IF_EMPTY                                                                           \
    SB_PARAM("nan_if_empty",                                                                       \
             "Whether a mean over no rows is NaN, as in PyTorch and ONNX. By default it is 0.",    \
             SB_ROLE_FLAG, SB_EXAMPLE(.sets = 4))

#define ROW_LABELS_NEED "a target in [0, classes) or equal to ignore_index, finite class weights, "

/* A scalar label is judged at once, unless a tensor says which labels are ignored. */
static inline const char *check_label(const sb_value *args, int ignore_index, int axis) {
    const DLTensor *pred = args[0].as.tensor;
    const sb_value ignored = args[ignore_index];
    const double label = sb_scalar_of(args[1]);
    const double exempt = ignored.kind == SB_NONE ? DEFAULT_IGNORE_INDEX : sb_scalar_of(ignored);
    const int64_t given = args[axis].kind == SB_NONE ? -1 : args[axis].as.integer;
    const int64_t along = given < 0 ? given + pred->ndim : given;
    const bool outside =
        along >= 0 && along < pred->ndim && (label < 0 || label >= (double)pred->shape[along]);
    return outside && (label < exempt || label > exempt)
               ? "a target among the classes of pred, or equal to ignore_index"
               : NULL;
}

static inline bool explain_label(sb_inquiry *inquiry) {
    const int64_t classes = inquiry->job->columns;
    const double label = inquiry->read(inquiry, LABELS_SLOT, 0);
    return (label < 0 || label >= (double)classes) &&
           inquiry->blame(inquiry, LABELS_SLOT, 0, "a class in [0, %" PRId64 "), or ignore_index",
                          classes);
}
