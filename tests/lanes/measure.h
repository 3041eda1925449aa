/* Measuring the functions of function_table.h. */
#pragma once

#include "build.h"
#include "tests/oracle/exact.h"

enum { POINTS = 4096 };

typedef struct {
    double low, high, ulps;
} lane_contract;

typedef struct {
    const char *name;
    int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    double (*screen)(double);
    double least_magnitude;
    lane_contract narrow, wide;
} lane_function;

extern const lane_function lane_functions[FUNCTION_COUNT];

typedef struct {
    double ulps, x;         /* the largest error, and where */
    const char *differs_in; /* an instruction set whose bits are not those of the others, or NULL */
} finding;

const lane_contract *contract_of(int function, sb_type type);
/* Runs every build on POINTS values. Returns an instruction set that differs, or NULL. */
const char *evaluate(int function, sb_type type, const double *x, double *y);
/* Measures one result against MPFR, and keeps it in `worst` if it is that. */
void confirm(int function, sb_type type, double x, double y, finding *worst);
/* Measures POINTS seeded values of the domain. Sample 0 has its ends and special values too. */
void measure_sample(int function, sb_type type, uint64_t sample, finding *worst);
