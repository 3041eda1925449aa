/* A loss and its backward op share a kernel, so that their maths is compiled once. */
#pragma once

#include "register.h"

#ifndef SB_HAS_BACKWARD
#define SB_HAS_BACKWARD 0
#endif

#if SB_HAS_BACKWARD
#define SB_REGISTER_LOSS(form, entry)                                                              \
    static const sb_kernel kernel_of_backward = {                                                  \
        sizeof(sb_kernel), SB_OP "_backward", SB_OP_VERSION, form,                                 \
        SB_KERNEL_TARGET,  SB_BITS,           &(entry),      0};                                   \
    SB_LIST_ENTRY(sb_kernels, sb_kernel, kernel_of_backward);                                      \
    SB_REGISTER_KERNEL(form, entry)
#else
#define SB_REGISTER_LOSS SB_REGISTER_KERNEL
#endif
