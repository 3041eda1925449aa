/* Reads and checks a call, up to its signature. All of this expects SB_IN_FLOAT_MODE. */
#pragma once

#include "lanes/float_mode.h"
#include "shape/signature.h"

/* Keeps the mode of lanes/float_mode.h to the end of the scope. */
#define SB_IN_FLOAT_MODE                                                                           \
    __attribute__((cleanup(sb_restore_float_mode), unused)) sb_float_mode host_mode =              \
        sb_enter_float_mode()
static inline void sb_restore_float_mode(const sb_float_mode *host_mode) {
    sb_leave_float_mode(*host_mode);
}

/* infer.c */
sb_code sb_read_signature(const sb_op *op, const sb_call *call, sb_signature *signature);

/* arguments.c */
/* Whether the call's struct and lists can be read at all. */
sb_code sb_check_call(const sb_op *op, const sb_call *call);
sb_code sb_read_arguments(const sb_op *op, const sb_call *call, sb_signature *signature);

/* types.c */
sb_code sb_infer_type(const sb_call *call, sb_signature *signature);
sb_code sb_refuse_type(const sb_op *op, const char *name, sb_type type, uint32_t allowed);

/* scalars.c */
/* The value of a count, flag, choice or axis. */
sb_code sb_read_option(const sb_signature *signature, const sb_param *param, sb_value value,
                       int64_t *option);
sb_code sb_read_sizes(const sb_op *op, const sb_param *param, sb_value value, sb_inner *sizes);
/* Sets the precision and the range of valid values. */
void sb_prepare_operand(const sb_param *param, int kernel_bits, sb_operand *operand);
sb_code sb_bind_scalar(const sb_signature *signature, const sb_param *param, sb_value value,
                       sb_operand *operand);
/* Runs the descriptor's check. */
sb_code sb_check_together(const sb_signature *signature, const sb_call *call);
/* For arguments that are each valid, but not together. */
sb_code sb_refuse_together(const sb_signature *signature, const sb_call *call, const char *needs);
