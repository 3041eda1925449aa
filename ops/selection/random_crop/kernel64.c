#define SB_OP "random_crop"
#include "windows.h"

static int run_selection(const sb_job *job, sb_runner runner) {
    return copy_windows(job, runner);
}

#include "../schedule.h"
