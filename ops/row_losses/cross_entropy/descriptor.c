#include <inttypes.h>
#include <samebits/inquiry.h>

#include "../row_loss_params.h"
#include "params.h"

enum { DEFAULT_IGNORE_INDEX = -100 };

/* A scalar label is judged at once, unless a tensor says which labels are ignored. */
static const char *check(const sb_value *args) {
    const DLTensor *pred = args[LOGITS].as.tensor;
    const sb_value ignored = args[IGNORE_INDEX];
    const double label = sb_scalar_of(args[LABELS]);
    const double exempt = ignored.kind == SB_NONE ? DEFAULT_IGNORE_INDEX : sb_scalar_of(ignored);
    const bool outside =
        pred->ndim > 0 && (label < 0 || label >= (double)pred->shape[pred->ndim - 1]);
    return outside && (label < exempt || label > exempt)
               ? "a target among the classes of pred, or equal to ignore_index"
               : NULL;
}

static bool explain(sb_inquiry *inquiry) {
    const int64_t classes = inquiry->job->columns;
    const double label = inquiry->read(inquiry, SB_SLOT_ARGS + LABELS, 0);
    return (label < 0 || label >= (double)classes) &&
           inquiry->blame(inquiry, SB_SLOT_ARGS + LABELS, 0,
                          "a class in [0, %" PRId64 "), or ignore_index", classes);
}

#define LOSS "cross_entropy"

DEFINE_LOSS(
        .summary =
            "-ln softmax(pred)[target] for integer labels, as PyTorch has it. An ignored row "
            "has the weight 0, and the mean divides by the sum of weights times "
            "class_weights[target].",
        ROW_LOSS_OP("classes"),
        .params = SB_PARAMS(
            [LOGITS] = ROW_LOGITS(LOSS_BACKWARD),
            [LABELS] = SB_PARAM("target", "Each row's class.", .precision = SB_PRECISION_INT64,
                                .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(.kind = SB_EXAMPLE_LABEL)),
            [WEIGHTS] = ROW_LOSS_PARAMS,
            [IGNORE_INDEX] = SB_PARAM("ignore_index", "The label of rows that do not count.",
                                      .precision = SB_PRECISION_INT64,
                                      .default_value = DEFAULT_IGNORE_INDEX, SB_EXAMPLE(-100, -1)),
            [SMOOTHING] = ROW_SMOOTHING,
            [CLASS_WEIGHTS] = SB_PARAM("class_weights", "A weight for each class.", SB_ROLE_COLUMNS,
                                       .flags = SB_PARAM_OPTIONAL | SB_PARAM_SHARED,
                                       .axes = "classes", SB_EXAMPLE(0.25, 2, .sets = 2)),
            [Z_LOSS] = SB_PARAM("z_loss", "Adds this times the square of ln sum(e^pred).",
                                .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0, 0.125)),
            [SOFTCAP] = SB_PARAM("softcap", "Replaces each logit x by softcap tanh(x / softcap).",
                                 .flags = SB_PARAM_OPTIONAL, .domain = SB_POSITIVE,
                                 SB_EXAMPLE(2, 30, .sets = 2)),
            [UPSTREAM] = LOSS_UPSTREAM),
        .needs = "a target in [0, classes) or equal to ignore_index, finite class weights, "
                 "and " ROW_LOGITS_NEED,
        .check = check, .explain = explain);
