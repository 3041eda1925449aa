/* The threads that serve a host which lends none. One pool serves the whole process. */
#pragma once

#include <samebits/samebits.h>

/* Called on the caller's thread now and then, while it waits for the others' last tasks. */
typedef void sb_pool_wait(void *data);

/* Runs every task, on the caller and up to threads - 1 others. Where the pool is in use or a thread
 * will not start, the caller does more of them itself. */
void sb_pool_run(int threads, size_t count, sb_task *task, sb_pool_wait *waiting, void *data);
