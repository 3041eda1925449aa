/* What the descriptors of all losses share. The drivers act on these parameters by their roles.
 * A descriptor defines LOSS as its op's name before it uses them. */
#pragma once

#include <samebits/descriptor.h>

#define LOSS_WEIGHTS(rule)                                                                         \
    SB_PARAM("weights", "The weight of each loss. A weight of 0 masks out even a NaN.",            \
             SB_ROLE_WEIGHTS, .flags = SB_PARAM_OPTIONAL, .domain = SB_FINITE,                     \
             SB_EXAMPLE(0.25, 2, .sets = 2), .backward = (rule))

/* These three follow the prediction and the target. `rule` is one of the two below. */
#define LOSS_PARAMS_WITH(default_reduction, rule)                                                  \
    LOSS_WEIGHTS(rule),                                                                            \
        SB_PARAM("reduction",                                                                      \
                 "How to combine the weighted losses. \"none\" returns each one, and \"sum\" "     \
                 "adds them. \"mean\" divides that sum by the sum of the weights, and "            \
                 "\"mean_nonzero\" by the number of weights that are not zero.",                   \
                 SB_ROLE_REDUCTION, .default_value = (default_reduction),                          \
                 .choices = SB_CHOICES("none", "sum", "mean", "mean_nonzero")),                    \
        SB_PARAM("grad", "Whether to return the gradient with respect to the prediction too.",     \
                 SB_ROLE_GRADIENT)

/* The weights' gradient needs each loss by itself. Losses over rows have saved those. */
#define WEIGHTS_FROM_ROW_STATS SB_BACKWARD("row_reduction_backward", SB_GRAD("upstream"))
#define WEIGHTS_FROM_EACH_LOSS                                                                     \
    SB_BACKWARD("reduction_backward", SB_GRAD("upstream"),                                         \
                SB_RESULT("losses", SB_BACKWARD(SB_SELF, SB_LEFT_OUT("weights"), UNREDUCED)))
#define ROW_LOSS_PARAMS LOSS_PARAMS_WITH(SB_REDUCE_MEAN, WEIGHTS_FROM_ROW_STATS)
#define UNREDUCED SB_CHOICE("reduction", "none"), SB_LEFT_OUT("grad"), SB_LEFT_OUT("upstream")

/* The rule of a loss's one differentiable input, or of either of two. */
#define LOSS_BACKWARD SB_BACKWARD(LOSS "_backward", SB_GRAD("upstream"))
#define LOSS_BACKWARD_FOR(input)                                                                   \
    SB_BACKWARD(LOSS "_backward", SB_GRAD("upstream"), SB_CHOICE("wrt", input))

#define LOSS_UPSTREAM                                                                              \
    SB_PARAM("upstream", "A factor for the gradient, such as a loss scale.", SB_ROLE_UPSTREAM,     \
             .flags = SB_PARAM_OPTIONAL, .domain = SB_FINITE, SB_EXAMPLE(-2, 2, .sets = 2))

/* `axes` are the prediction's. kernel/drivers/loss.h says what the saved outputs hold. */
#define SAVED_FLAGS (SB_OUTPUT_SAVED | SB_OUTPUT_WIDENED)
#define LOSS_OUTPUTS(axes)                                                                         \
    SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED | SB_OUTPUT_REDUCED),                                 \
        SB_OUTPUT("grad_out", axes, SB_OUTPUT_GRADIENT),                                           \
        SB_OUTPUT("batch_stats", "3", SAVED_FLAGS | SB_OUTPUT_SHARED, .when = "reduction")
#define ROW_LOSS_OUTPUTS(axes)                                                                     \
    SB_OUTPUTS(LOSS_OUTPUTS(axes), SB_OUTPUT("row_stats", "8", SAVED_FLAGS))

/* The parameters that only backward ops have. */
#define SAVED_TYPES (SB_TYPE_BIT(SB_FLOAT32) | SB_TYPE_BIT(SB_FLOAT64))
#define BATCH_STATS_PARAM                                                                          \
    SB_PARAM("batch_stats", "The denominator and the mean that a reduced loss has saved.",         \
             SB_ROLE_TENSOR, .flags = SB_PARAM_OPTIONAL | SB_PARAM_SHARED, .axes = "3",            \
             .types = SAVED_TYPES, SB_EXAMPLE(0.25, 2, .sets = 2))
#define ROW_STATS_PARAM(role)                                                                      \
    SB_PARAM("row_stats", "The numbers that the loss has saved for each row.", role,               \
             .flags = SB_PARAM_REQUIRED, .axes = "8", .types = SAVED_TYPES, SB_EXAMPLE(0.25, 4))
#define ARRIVING_GRADIENT                                                                          \
    SB_PARAM("upstream", "The gradient with respect to the loss's result. It need not be finite.", \
             SB_ROLE_UPSTREAM, .flags = SB_PARAM_OPTIONAL, SB_EXAMPLE(-2, 2))

/* A loss's backward op shares its kernel, so it must have the same parameters in the same places.
 * It is therefore made from the loss's descriptor, as the library loads. */
typedef struct {
    sb_param params[SB_MAX_PARAMS];
    const sb_param *param_list[SB_MAX_PARAMS + 1];
    sb_output gradient;
    const sb_output *output_list[2];
} backward_lists;

/* `replacements` are by role. */
static inline sb_op backward_of(const sb_op *loss, const sb_param *const *replacements,
                                backward_lists *lists) {
    const sb_param **listed = lists->param_list;
    lists->gradient = (sb_output){sizeof(sb_output), "out", loss->params[0]->axes};
    for (int i = 0; loss->params[i]; i++) {
        const uint32_t role = loss->params[i]->role;
        const sb_param *replacement = role <= SB_ROLE_GRADIENT ? replacements[role] : NULL;
        lists->params[i] = replacement ? *replacement : *loss->params[i];
        lists->params[i].backward = NULL;
        if (role != SB_ROLE_GRADIENT || loss->form == SB_FORM_ROWS) {
            *listed++ = &lists->params[i];
        }
    }
    lists->output_list[0] = &lists->gradient;
    sb_op backward = *loss;
    backward.flags |= SB_OP_BACKWARD;
    backward.params = lists->param_list;
    backward.outputs = lists->output_list;
    return backward;
}

#define DEFINE_LOSS(...)                                                                           \
    static const sb_op loss = {.struct_size = sizeof(sb_op),                                       \
                               .name = LOSS,                                                       \
                               .version = 1,                                                       \
                               .types = SB_FLOAT_TYPES,                                            \
                               .default_type = SB_FLOAT32,                                         \
                               __VA_ARGS__};                                                       \
    static const sb_param *const replacements[] = {[SB_ROLE_UPSTREAM] = ARRIVING_GRADIENT,         \
                                                   [SB_ROLE_REDUCTION] = BATCH_STATS_PARAM,        \
                                                   [SB_ROLE_GRADIENT] =                            \
                                                       ROW_STATS_PARAM(SB_ROLE_TENSOR)};           \
    static sb_op backward_op;                                                                      \
    __attribute__((constructor)) static void derive(void) {                                        \
        static backward_lists lists;                                                               \
        backward_op = backward_of(&loss, replacements, &lists);                                    \
        backward_op.name = LOSS "_backward";                                                       \
        backward_op.summary = "Computes the gradient of " LOSS " from the values that it saved.";  \
    }                                                                                              \
    SB_LIST_ENTRY(sb_ops, sb_op, loss);                                                            \
    SB_LIST_ENTRY(sb_ops, sb_op, backward_op)
