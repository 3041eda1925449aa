/* Adds a file's kernel to the list that the linker gathers for its plugin. */
#pragma once

#include "kernel/kernel.h"

#ifndef SB_OP_VERSION
#define SB_OP_VERSION 1
#endif

#ifndef SB_OP_FLAGS
#define SB_OP_FLAGS 0
#endif

#define SB_KERNEL_TARGET SB_BY_BACKEND(kDLCPU, kDLCUDA), SB_BY_BACKEND(SB_QUOTE(SB_ISA), "cuda")

#define SB_REGISTER_FLAGGED_KERNEL(form, flags, entry)                                             \
    static const sb_kernel kernel = {sizeof(sb_kernel), SB_OP,   SB_OP_VERSION, form,              \
                                     SB_KERNEL_TARGET,  SB_BITS, &(entry),      flags};            \
    SB_LIST_ENTRY(sb_kernels, sb_kernel, kernel)
#define SB_REGISTER_KERNEL(form, entry) SB_REGISTER_FLAGGED_KERNEL(form, 0, entry)
