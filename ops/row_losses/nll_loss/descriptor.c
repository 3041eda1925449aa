#include "../label_params.h"
#include "params.h"

enum { AXIS = PARAMS }; /* the kernel reads none from here on */

static const char *check(const sb_value *args) {
    return check_label(args, IGNORE_INDEX, AXIS);
}

#define LOSS "nll_loss"

DEFINE_LOSS(
        .summary =
            "Computes the negative log-likelihood for integer labels, -pred[target] * "
            "class_weights[target]. It treats ignored rows and the mean as cross_entropy does.",
        ROW_LOSS_OP("classes"),
        .params = SB_PARAMS(
            [PRED] = ROW_INPUT_WITH(LOSS_BACKWARD, "pred", "classes",
                                    "The log-probabilities, with the classes along `axis`.", -8, 0),
            [LABELS] = ROW_LABELS, [WEIGHTS] = ROW_LOSS_PARAMS, [IGNORE_INDEX] = ROW_IGNORE_INDEX,
            [CLASS_WEIGHTS] = ROW_CLASS_WEIGHTS, [UPSTREAM] = LOSS_UPSTREAM, [AXIS] = ROW_AXIS,
            ROW_NAN_IF_EMPTY),
        .needs = ROW_LABELS_NEED "and no NaN at a label", .check = check, .explain = explain_label);
