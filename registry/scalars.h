/* Converts and checks scalar arguments. */
#pragma once

#include "shape/signature.h"

/* The value of a count, flag, choice or axis. */
sb_code sb_read_option(const sb_signature *signature, const sb_param *param, sb_value value,
                       int64_t *option);
sb_code sb_read_sizes(const sb_op *op, const sb_param *param, sb_value value, sb_inner *sizes);
/* 32 or 64: the width of the kernel that serves the call. */
int sb_kernel_bits(const sb_signature *signature);
/* Sets the precision and the range of valid values. */
void sb_prepare_operand(const sb_param *param, int kernel_bits, sb_operand *operand);
sb_code sb_bind_scalar(const sb_signature *signature, const sb_param *param, sb_value value,
                       sb_operand *operand);
/* Runs the descriptor's check. */
sb_code sb_check_together(const sb_signature *signature, const sb_call *call);
/* For arguments that are each valid, but not together. */
sb_code sb_refuse_together(const sb_signature *signature, const sb_call *call, const char *needs);
