/* For an op in one file, which includes this first: SB_DEFINE_OP(...), then the kernel.
 *
 * plugin.mk compiles the file for every target and width, and defines SB_WITH_DESCRIPTOR in one of
 * those builds. The others drop the descriptor unread, since it is C and CUDA's builds are C++.
 * What only the descriptor uses, such as a shape rule, goes inside #ifdef SB_WITH_DESCRIPTOR. */
#pragma once

#include "kernel.h"

#ifdef SB_WITH_DESCRIPTOR
#include <samebits/descriptor.h>
#else
#define SB_DEFINE_OP(...) struct sb_op
#endif
