/* Memory that lives until it is released in bulk, so that a caller frees nothing by hand. Each
 * thread has its own. */
#pragma once

#include <dlpack/dlpack.h>
#include <stddef.h>

#define HOST ((DLDevice){kDLCPU, 0})

void *scratch(size_t bytes);
char *device_scratch(DLDevice device, size_t bytes);

/* release_scratch frees all that was allocated after a mark. The mark 0 frees everything. */
size_t scratch_mark(void);
void release_scratch(size_t mark);
