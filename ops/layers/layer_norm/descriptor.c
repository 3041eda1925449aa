#include "../layer_params.h"
#include "params.h"

#define SAVED(name) SB_OUTPUT(name, NULL, SB_OUTPUT_SAVED | SB_OUTPUT_WIDENED)

SB_DEFINE_OP(
        .name = "layer_norm",
        .summary = "Normalises the last axis to (x - mean) / sqrt(variance + eps) * weight + bias.",
        LAYER_OP(0), .outputs = SB_OUTPUTS(ROW_OUTPUT, SAVED("mean"), SAVED("rstd")),
        .params = SB_PARAMS([X] = ROW_INPUT("x", "The input, as rows.", SB_EXAMPLE(-3, 5),
                                            .backward = SB_BACKWARD("layer_norm_backward",
                                                                    SB_GRAD("grad"))),
                            [WEIGHT] = NORM_WEIGHT(.backward = SB_BACKWARD(
                                                       "layer_norm_weight_backward",
                                                       SB_GRAD("grad"), SB_LEFT_OUT("bias"))),
                            [BIAS] = ROW_EXTRA("bias", "The offset of each column.",
                                               SB_PARAM_SHARED, SB_EXAMPLE(-2, 2, .sets = 2),
                                               .backward = SB_PASS_GRADIENT),
                            [EPS] = SB_PARAM("eps", "A small number that is added to the variance.",
                                             .default_value = 1e-5, SB_EXAMPLE(0.001, 1)),
                            [RMS] = NORM_RMS));
