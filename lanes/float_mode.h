/* Kernels need rounding to nearest, subnormals honoured and no traps, whatever the host has set.
 * Compilers move arithmetic across these calls, so do the work in a function that is
 * not inlined. */
#pragma once

#if defined(__x86_64__)

typedef unsigned sb_float_mode;

static inline sb_float_mode sb_enter_float_mode(void) {
    const sb_float_mode host = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr((host & 0x3F) | 0x1F80);
    return host;
}

static inline void sb_leave_float_mode(sb_float_mode host) {
    __builtin_ia32_ldmxcsr(host);
}

#elif defined(__aarch64__)

typedef struct {
    unsigned long control, status;
} sb_float_mode;

/* An FPCR of 0 also keeps NaN payloads and IEEE float16. Writing it stalls, so that is skipped for
 * a host that has the same. */
static inline sb_float_mode sb_enter_float_mode(void) {
    sb_float_mode host;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(host.control), "=r"(host.status));
    if (host.control) {
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
    }
    return host;
}

static inline void sb_leave_float_mode(sb_float_mode host) {
    __asm__ volatile("msr fpsr, %0" : : "r"(host.status) : "memory");
    if (host.control) {
        __asm__ volatile("msr fpcr, %0" : : "r"(host.control) : "memory");
    }
}

#else
#include <fenv.h>

typedef fenv_t sb_float_mode;

static inline sb_float_mode sb_enter_float_mode(void) {
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    return host;
}

static inline void sb_leave_float_mode(sb_float_mode host) {
    fesetenv(&host);
}

#endif
