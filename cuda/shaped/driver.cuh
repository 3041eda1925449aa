/* Registers a kernel that brings its own schedule for CUDA. */
#pragma once

#include <samebits/cuda_entry.h>

#include "kernel/drivers/shaped.h"

static const sb_cuda_entry entry = {sizeof entry, workspace_size, launch};
SB_REGISTER_KERNEL(SB_FORM_SHAPED, entry);
