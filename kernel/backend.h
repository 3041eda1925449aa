/* Picks the backend that a kernel is compiled for. No other header does. */
#pragma once

#include "lanes/target.h"

#ifdef __CUDACC__
#define SB_BY_BACKEND(on_cpu, on_cuda) on_cuda
#else
#define SB_BY_BACKEND(on_cpu, on_cuda) on_cpu
#endif

/* The header of a driver that many ops share. A kernel ends with #include SB_DRIVER(map), for
 * example, and kernel/drivers/map.h says what it must have defined by then. */
/* clang-format off */ /* NOLINTNEXTLINE(bugprone-macro-parentheses): a part of a path */
#define SB_DRIVER(name) SB_QUOTE(SB_BY_BACKEND(plugins/cpu/name/loops.h, cuda/name/driver.cuh))
/* clang-format on */

/* How a kernel reads a tensor argument: sb_source, and the sb_fetch functions. */
#include SB_BY_BACKEND("plugins/cpu/fetch.h", "cuda/fetch.cuh")
