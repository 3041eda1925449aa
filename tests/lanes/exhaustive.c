/* Measures each lane function on every float32, and on four million float64 values.
 *
 * Usage: exhaustive [n], to take every nth float32 and an nth of the float64 values. */
#include <math.h>
#include <pthread.h>
#include <samebits/types.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "measure.h"
#include "tests/oracle/formats.h"

enum { WIDE_SAMPLES = 1024, MAX_THREADS = 256 };

typedef struct {
    int function;
    sb_type type;
    uint64_t stride, chunks;
    atomic_uint_fast64_t next_chunk;
} sweep;

typedef struct {
    sweep *shared;
    pthread_t thread;
    finding worst;
} worker;

/* Values outside the domain are moved to its ends. Returns whether any lies inside. */
static bool fill_chunk(const sweep *job, uint64_t chunk, double *x) {
    const lane_contract *contract = contract_of(job->function, SB_FLOAT32);
    bool inside = false;
    for (int i = 0; i < POINTS; i++) {
        const uint32_t bits = (uint32_t)((chunk * POINTS + (uint64_t)i) * job->stride);
        float value;
        memcpy(&value, &bits, sizeof value);
        const bool own = (double)value >= contract->low && (double)value <= contract->high;
        x[i] = own ? (double)value : contract->high;
        inside |= own;
    }
    return inside;
}

/* ulp_at for float32, several times faster. */
static double float_ulp(double magnitude) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    bits &= UINT64_C(0x7FF) << 52;
    memcpy(&magnitude, &bits, sizeof bits);
    return (magnitude < 0x1p-126 ? 0x1p-126 : magnitude > 0x1p127 ? 0x1p127 : magnitude) * 0x1p-23;
}

static double screened_ulps(const lane_function *function, double x, double y) {
    const double value = function->screen(x), least = function->least_magnitude;
    if (!isfinite(y)) {
        return y == (double)(float)value ? 0 : HUGE_VAL;
    }
    return fabs(y - value) / float_ulp(fabs(value) > least ? fabs(value) : least);
}

/* libm is right to far less than a thousandth of a float32's ulp. MPFR confirms the worst result of
 * each chunk, and all that come so near the bound. */
static void sweep_chunk(const sweep *job, uint64_t chunk, finding *worst) {
    const lane_function *function = &lane_functions[job->function];
    double x[POINTS], y[POINTS], most = 0;
    if (!fill_chunk(job, chunk, x)) {
        return;
    }
    const char *differs_in = evaluate(job->function, SB_FLOAT32, x, y);
    worst->differs_in = differs_in ? differs_in : worst->differs_in;
    int most_at = 0;
    for (int i = 0; i < POINTS; i++) {
        const double ulps = screened_ulps(function, x[i], y[i]);
        if (fabs(ulps - function->narrow.ulps) < 1e-3) {
            confirm(job->function, SB_FLOAT32, x[i], y[i], worst);
        }
        most_at = ulps > most ? i : most_at;
        most = ulps > most ? ulps : most;
    }
    confirm(job->function, SB_FLOAT32, x[most_at], y[most_at], worst);
}

static void *work(void *data) {
    worker *self = data;
    sweep *job = self->shared;
    for (uint64_t chunk; (chunk = atomic_fetch_add(&job->next_chunk, 1)) < job->chunks;) {
        if (job->type == SB_FLOAT32) {
            sweep_chunk(job, chunk, &self->worst);
        } else {
            measure_sample(job->function, SB_FLOAT64, chunk, &self->worst);
        }
    }
    mpfr_free_cache();
    return NULL;
}

static finding run_on_all_cores(sweep *job) {
    worker workers[MAX_THREADS] = {{job}};
    const long cores = mpfr_buildopt_tls_p() ? sysconf(_SC_NPROCESSORS_ONLN) : 1;
    int count = 1;
    for (; count < cores && count < MAX_THREADS; count++) {
        workers[count].shared = job;
        if (pthread_create(&workers[count].thread, NULL, work, &workers[count]) != 0) {
            break;
        }
    }
    work(&workers[0]);
    finding worst = workers[0].worst;
    for (int i = 1; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        const finding own = workers[i].worst;
        const char *differs_in = own.differs_in ? own.differs_in : worst.differs_in;
        worst = own.ulps > worst.ulps ? own : worst;
        worst.differs_in = differs_in;
    }
    return worst;
}

static bool report(int function, sb_type type, uint64_t stride) {
    const uint64_t chunks = type == SB_FLOAT32 ? (UINT64_C(1) << 32) / POINTS : WIDE_SAMPLES;
    sweep job = {function, type, stride, (chunks + stride - 1) / stride};
    const finding worst = run_on_all_cores(&job);
    const double bound = contract_of(function, type)->ulps;
    printf("%-7s %s  %.3f ulp at %-23a bound %g%s", lane_functions[function].name,
           sb_describe_type(type)->name, worst.ulps, worst.x, bound,
           worst.ulps > bound ? "  EXCEEDED" : "");
    printf(worst.differs_in ? "  OTHER BITS in %s\n" : "\n", worst.differs_in);
    (void)fflush(stdout);
    return worst.ulps <= bound && !worst.differs_in;
}

int main(int argc, char **argv) {
    const long stride = argc == 2 ? strtol(argv[1], NULL, 10) : 1;
    if (argc > 2 || stride < 1) {
        (void)fprintf(stderr, "usage: %s [n], to take every nth value\n", argv[0]);
        return 2;
    }
    printf("builds:");
    for (int index = 0; lane_build_at(index); index++) {
        printf(" %s-%d", lane_build_at(index)->isa, lane_build_at(index)->bits);
    }
    printf("\n");
    bool good = true;
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        good &= report(function, SB_FLOAT32, (uint64_t)stride);
        good &= report(function, SB_FLOAT64, (uint64_t)stride);
    }
    return !good;
}
