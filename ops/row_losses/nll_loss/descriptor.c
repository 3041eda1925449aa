#include "../label_params.h"
#include "params.h"

enum { AXIS = PARAMS }; /* the kernel reads none from here on */

static const char *check(const sb_value *args) {
    return check_label(args, IGNORE_INDEX, AXIS);
}

#define LOSS "nll_loss"

DEFINE_LOSS(
        .summary = "-pred[target] times class_weights[target], for integer labels. Ignored rows "
                   "and the mean are as in cross_entropy.",
        ROW_LOSS_OP("classes"),
        .params = SB_PARAMS(
            [PRED] = ROW_INPUT_WITH(LOSS_BACKWARD, "pred", "classes",
                                    "Log-probabilities, with the classes along `axis`.", -8, 0),
            [LABELS] = ROW_LABELS, [WEIGHTS] = ROW_LOSS_PARAMS, [IGNORE_INDEX] = ROW_IGNORE_INDEX,
            [CLASS_WEIGHTS] = ROW_CLASS_WEIGHTS, [UPSTREAM] = LOSS_UPSTREAM, [AXIS] = ROW_AXIS,
            ROW_NAN_IF_EMPTY),
        .needs = ROW_LABELS_NEED "and no NaN at a label", .check = check, .explain = explain_label);
