#include "../../loss_params.h"
#include "explain.h"
#include "params.h"

#define LOSS "ctc_loss"

enum { MAX_EXTENT = 1 << 24 };

static const char *rule(sb_shaping *call) {
    const int64_t *logits = call->inner[LOGITS].extents;
    const bool fits = logits[0] <= MAX_EXTENT && logits[1] <= MAX_EXTENT &&
                      call->inner[LABELS].extents[0] <= MAX_EXTENT;
    return logits[1] == 0 ? "logits with a class for the blank"
           : fits         ? NULL
                          : "at most 2^24 frames, classes and labels";
}

/* The extent of a tensor's axis, counted from the last, or infinity if it has none. */
static double extent_of(sb_value value, int from_last) {
    const bool has_axis = value.kind == SB_TENSOR && value.as.tensor->ndim > from_last;
    return has_axis ? (double)value.as.tensor->shape[value.as.tensor->ndim - 1 - from_last]
                    : HUGE_VAL;
}

static const char *check(const sb_value *args) {
    if (sb_scalar_of(args[LOGIT_LENGTHS]) > extent_of(args[LOGITS], 1)) {
        return "logit_lengths within the frames of logits";
    }
    if (sb_scalar_of(args[LABEL_LENGTHS]) > extent_of(args[LABELS], 0)) {
        return "label_lengths within the last axis of labels";
    }
    return sb_scalar_of(args[BLANK]) >= extent_of(args[LOGITS], 0) ? "a blank among the classes"
                                                                   : NULL;
}

#define INDEX_PARAM(name, summary, ...)                                                            \
    SB_PARAM(name, summary, SB_ROLE_PARAMETER, SB_PRECISION_INT64,                                 \
             .domain = {"an integer from 0 to 2^24", 0, MAX_EXTENT, 0, 0}, __VA_ARGS__)

SB_DEFINE_OP(
        .name = LOSS, .version = 1,
        .summary =
            "Computes the loss of connectionist temporal classification (CTC). That is minus the "
            "log of the probability that the frames spell the labels, once repeats and blanks are "
            "removed. Where they cannot, the loss is infinite and its gradient is 0.",
        .form = SB_FORM_SHAPED, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32,
        .params = SB_PARAMS(
            [LOGITS] = SB_PARAM("logits", "The logits of each frame, before the softmax.",
                                SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = "frames,classes",
                                SB_EXAMPLE(-4, 4, .axes = "7 5"), .backward = LOSS_BACKWARD),
            [LABELS] = SB_PARAM("labels",
                                "The labels of each sequence. Any padding after them is ignored.",
                                SB_ROLE_TENSOR, SB_PRECISION_INT64, SB_PARAM_REQUIRED,
                                .axes = "labels", SB_EXAMPLE(1, 4, .axes = "3")),
            [LOGIT_LENGTHS] = INDEX_PARAM("logit_lengths", "The number of frames in each sequence.",
                                          .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(5, 7)),
            [LABEL_LENGTHS] = INDEX_PARAM("label_lengths", "The number of labels in each sequence.",
                                          .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(0, 3)),
            [BLANK] = INDEX_PARAM(
                "blank", "The index of the blank, which is the class that stands for no label.",
                SB_EXAMPLE(0, 0)),
            [WEIGHTS] = LOSS_PARAMS_WITH(SB_REDUCE_MEAN, WEIGHTS_FROM_EACH_LOSS),
            [ZERO_INFINITY] = SB_PARAM("zero_infinity", "Whether an infinite loss becomes 0.",
                                       SB_ROLE_FLAG),
            [UPSTREAM] = LOSS_UPSTREAM,
            [LOG_PROBS] =
                SB_PARAM("log_probs",
                         "Whether the input already holds log-probabilities, as in PyTorch. The "
                         "gradient is then the one for the logits that went into the log-softmax.",
                         SB_ROLE_FLAG)),
        .outputs = SB_OUTPUTS(LOSS_OUTPUTS("frames,classes"),
                              SB_OUTPUT("slopes", "frames,classes", SAVED_FLAGS)),
        .needs =
            "lengths within the tensors, labels among the classes but for the blank, and frames "
            "with a finite logit and no NaN or +inf; for a gradient, a loss under 1e7 (5e15 in "
            "float64)",
        .check = check, .explain = explain_sequence, .rule = rule);
