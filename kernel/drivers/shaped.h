/* The entry that the drivers of shaped ops share. Such a driver is a header for each backend, which
 * is compiled with its kernel. Before this is included, it defines:
 *
 *   size_t workspace_size(const sb_job *job);
 *       sees shapes, types, counts, flags, choices and axes, but no pointer and no other scalar
 *   sb_code run(const sb_job *job, sb_range_runner *run_ranges);     on the CPU; see tasks.h
 *   int launch(const sb_job *job);                                   on CUDA; see cuda_entry.h */
#pragma once

#include "register.h"
