/* The threads that serve a host which lends none. One pool serves the whole process. */
#pragma once

#include <samebits/samebits.h>

/* Runs every task, on the caller and up to threads - 1 others. Where the pool is in use or a thread
 * will not start, the caller does more of them itself. */
void sb_pool_run(int threads, size_t count, sb_task *task, void *data);
