#include "../label_params.h"
#include "params.h"

enum { AXIS = PARAMS }; /* the kernel reads none from here on */

static const char *check(const sb_value *args) {
    return check_label(args, IGNORE_INDEX, AXIS);
}

#define LOSS "cross_entropy"

DEFINE_LOSS(.summary = "Computes the cross entropy for integer labels, -ln softmax(pred)[target], "
                       "as PyTorch does. An ignored row has a weight of 0, and the mean divides by "
                       "the sum of weights * class_weights[target].",
            ROW_LOSS_OP("classes"),
            .params = SB_PARAMS([LOGITS] = ROW_LOGITS(LOSS_BACKWARD), [LABELS] = ROW_LABELS,
                                [WEIGHTS] = ROW_LOSS_PARAMS, [IGNORE_INDEX] = ROW_IGNORE_INDEX,
                                [SMOOTHING] = ROW_SMOOTHING, [CLASS_WEIGHTS] = ROW_CLASS_WEIGHTS,
                                [Z_LOSS] = ROW_Z_LOSS, [SOFTCAP] = ROW_SOFTCAP,
                                [UPSTREAM] = LOSS_UPSTREAM, [AXIS] = ROW_AXIS, ROW_NAN_IF_EMPTY),
            .needs = ROW_LABELS_NEED "and " ROW_LOGITS_NEED, .check = check,
            .explain = explain_label);
