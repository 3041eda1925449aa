/* Registers a kernel that brings its own schedule for the CPU. */
#pragma once

#include "kernel/drivers/shaped.h"
#include "plugins/cpu/tasks.h"

static const sb_cpu_entry entry = {sizeof entry, workspace_size, run};
SB_REGISTER_KERNEL(SB_FORM_SHAPED, entry);
