/* The CPU plugin's entry: which instruction sets this machine runs, and the threads for a job. */
#include <samebits/plugin.h>
#include <stdio.h>
#include <string.h>

#include "interrupt.h"
#include "tasks.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

SB_DECLARE_LIST(sb_kernels, sb_kernel);

static const char *isa_list[4] = {"scalar"};

/* Unless the build has left it out. */
static void offer(const char *isa) {
    const sb_kernel *const *kernels = SB_LIST_ITEMS(sb_kernels);
    for (size_t i = 0; i < SB_LIST_COUNT(sb_kernels); i++) {
        if (strcmp(kernels[i]->isa, isa) == 0) {
            isa_list[isa_list[1] ? 2 : 1] = isa;
            return;
        }
    }
}

static void find_instruction_sets(void) {
#ifdef __x86_64__
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __builtin_cpu_init();
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_F16C) ||
        !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
        return;
    }
    offer("avx2");
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
        offer("avx512");
    }
#elif defined(__aarch64__)
    offer("neon"); /* Linux's ABI for AArch64 requires it. */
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

static size_t workspace_size(const sb_kernel *kernel, const sb_job *job) {
    const sb_cpu_entry *entry = kernel->entry;
    return entry->workspace_size ? entry->workspace_size(job) : 0;
}

static sb_code run(const sb_kernel *kernel, const sb_job *job) {
    const sb_cpu_entry *entry = kernel->entry;
    return job->interrupt ? sb_run_interruptibly(entry, job, sb_run_ranges)
                          : entry->run(job, sb_run_ranges);
}

const sb_plugin *sb_plugin_entry(const sb_host *host) {
    static const sb_backend backend = {sizeof backend, "cpu",          kDLCPU, isa_list,
                                       probe,          workspace_size, run};
    static sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, "cpu", .backend = &backend};
    (void)host;
    if (!plugin.kernels) {
        find_instruction_sets();
        plugin.kernels = SB_LIST_ITEMS(sb_kernels);
        plugin.kernel_count = SB_LIST_COUNT(sb_kernels);
    }
    return &plugin;
}
