/* gather on the CPU. The kernel defines describe() and copy_element(). */
#pragma once

#include "../indexed.h"
#include "plugins/cpu/tasks.h"

static void copy_elements(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)task, (void)bad;
    for (int64_t element = begin; element < end; element++) {
        copy_element(data, element);
    }
}

static size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    enum { ELEMENT_COST = 8 };
    sb_indexed all;
    describe(job, &all);
    run_ranges(job, all.draws.count * all.columns.count, ELEMENT_COST, copy_elements, &all);
    return SB_OK;
}
