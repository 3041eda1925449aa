/* Kernels need rounding to nearest, subnormals honoured and no traps, whatever the host has set.
 * Compilers move arithmetic across these calls, so do the work in a function that is not inlined.
 */
#ifndef SAMEBITS_LANES_FLOAT_MODE_H
#define SAMEBITS_LANES_FLOAT_MODE_H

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
#endif
