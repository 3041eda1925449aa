/* Adds a file's kernel to the list that the linker gathers for its plugin. */
#ifndef SAMEBITS_DRIVERS_REGISTER_H
#define SAMEBITS_DRIVERS_REGISTER_H

#ifndef SB_OP_VERSION
#define SB_OP_VERSION 1
#endif

#ifndef SB_OP_FLAGS
#define SB_OP_FLAGS 0
#endif

#ifdef __CUDACC__
#define SB_KERNEL_TARGET kDLCUDA, "cuda"
#else
#define SB_KERNEL_TARGET kDLCPU, SB_QUOTE(SB_ISA)
#endif

#define SB_REGISTER_FLAGGED_KERNEL(form, flags, entry)                                             \
    static const sb_kernel kernel = {sizeof(sb_kernel), SB_OP,   SB_OP_VERSION, form,              \
                                     SB_KERNEL_TARGET,  SB_BITS, &(entry),      flags};            \
    SB_LIST_ENTRY(sb_kernels, sb_kernel, kernel)
#define SB_REGISTER_KERNEL(form, entry) SB_REGISTER_FLAGGED_KERNEL(form, 0, entry)

#endif
