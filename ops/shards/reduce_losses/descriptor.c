#include "../loss_shard_params.h"

SB_DEFINE_OP(.name = "reduce_losses", PHASE_OP,
             .summary = "Reduces the losses that a loss over rows returned with "
                        "reduction=\"none\", to the bits that its own reduction gives. Pass the "
                        "loss's own values for the other arguments.",
             .params = SB_PARAMS(
                 SB_PARAM("losses", "Each row's loss, already weighted.", SB_ROLE_INPUT,
                          .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(0, 8)),
                 SB_PARAM("target", "Each row's class, for a loss with labels.",
                          .precision = SB_PRECISION_INT64, SB_EXAMPLE(.kind = SB_EXAMPLE_LABEL)),
                 LOSS_WEIGHTS(NULL),
                 SB_PARAM("reduction", "The reduction that the loss would have been given.",
                          SB_ROLE_REDUCTION, .default_value = SB_REDUCE_MEAN,
                          .choices = SB_CHOICES("none", "sum", "mean", "mean_nonzero")),
                 SB_PARAM("classes", "How many classes a loss with labels has.", SB_ROLE_COUNT,
                          .default_value = 1),
                 ROW_IGNORE_INDEX, SHARD_CLASS_WEIGHTS, ROW_NAN_IF_EMPTY),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED | SB_OUTPUT_REDUCED),
                                   SB_OUTPUT("stats", "3", SAVED_FLAGS | SB_OUTPUT_SHARED,
                                             .when = "reduction")),
             .needs = "a target in [0, classes) or equal to ignore_index, and no NaN",
             .explain = explain_class);
