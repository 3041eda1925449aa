/* The CPU plugin's entry: which instruction sets this machine runs, and which driver a job gets. */
#include <stdio.h>
#include <string.h>

#include "drivers.h"
#include "tasks.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

SB_DECLARE_LIST(sb_kernels, sb_kernel);
SB_DECLARE_LIST(sb_drivers, sb_cpu_driver);

static const sb_host *host;
static const char *isa_list[4] = {"scalar"};

static void find_instruction_sets(void) {
#ifdef __x86_64__
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __builtin_cpu_init();
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) &&
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        isa_list[1] = "avx2";
    }
    if (isa_list[1] && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
        isa_list[2] = "avx512";
    }
#elif defined(__aarch64__)
    isa_list[1] = "neon"; /* Linux's ABI for AArch64 requires it. */
#endif
}

static bool probe(char *detail, size_t size) {
    unsigned brand[13] = {0};
#ifdef __x86_64__
    for (unsigned *at = brand, leaf = 0x80000002; leaf <= 0x80000004; at += 4, leaf++) {
        __get_cpuid(leaf, at, at + 1, at + 2, at + 3);
    }
#endif
    const char *name = (const char *)brand + strspn((const char *)brand, " ");
    int length = (int)strlen(name);
    while (length > 0 && name[length - 1] == ' ') {
        length--;
    }
    (void)snprintf(detail, size, "%.*s", length ? length : 3, length ? name : "CPU");
    return true;
}

static const sb_cpu_driver *driver_for(const sb_kernel *kernel, const sb_job *job) {
    const bool chained = job->op->flags & SB_OP_CHAINED;
    for (size_t i = 0; i < SB_LIST_COUNT(sb_drivers); i++) {
        const sb_cpu_driver *driver = SB_LIST_ITEMS(sb_drivers)[i];
        if (driver->form == kernel->form && driver->chained == chained &&
            driver->bits == kernel->bits && strcmp(driver->isa, kernel->isa) == 0) {
            return driver;
        }
    }
    return NULL;
}

/* Only a shaped op's driver has a workspace. */
static size_t workspace_size(const sb_kernel *kernel, const sb_job *job) {
    const sb_shaped_entry *entry = kernel->form == SB_FORM_SHAPED ? kernel->entry : NULL;
    return entry ? entry->workspace_size(job) : 0;
}

static sb_code run(const sb_kernel *kernel, const sb_job *job) {
    if (kernel->form == SB_FORM_SHAPED) {
        return ((const sb_shaped_entry *)kernel->entry)->run(job, sb_run_ranges);
    }
    const sb_cpu_driver *driver = driver_for(kernel, job);
    return driver ? driver->run(kernel->entry, job)
                  : host->fail(SB_PLUGIN_ERROR,
                               "%s: the cpu backend has no %d-bit %s driver for its form",
                               kernel->op_name, kernel->bits, kernel->isa);
}

const sb_plugin *sb_plugin_entry(const sb_host *caller) {
    static const sb_backend backend = {sizeof backend, "cpu",          kDLCPU, isa_list,
                                       probe,          workspace_size, run};
    static sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, "cpu", .backend = &backend};
    if (!host) {
        host = caller;
        find_instruction_sets();
        plugin.kernels = SB_LIST_ITEMS(sb_kernels);
        plugin.kernel_count = SB_LIST_COUNT(sb_kernels);
    }
    return &plugin;
}
