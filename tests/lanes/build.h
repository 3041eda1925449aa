/* What one build of lanes/ shows the tests. Floats cross as doubles and words as uint64_t. */
#pragma once

#include <samebits/samebits.h>
#include <stdbool.h>

#include "function_table.h"

/* The length of every array below, unless a count is given; counts are multiples of it. */
enum { BATCH = 16 };

typedef struct {
    sb_type type;
    void (*functions[FUNCTION_COUNT])(const double *x, double *y, int count);
    void (*real_of_int)(const int64_t *integers, double *y);
} lane_width;

typedef struct {
    const char *isa;
    int bits;
    lane_width widths[2]; /* the build's own, and float64 */
    void (*from_halves)(sb_type type, const uint16_t *halves, float *x);
    void (*to_halves)(sb_type type, const float *x, uint16_t *halves);
    void (*range)(sb_type type, bool half_open, double low, double high, double range[2]);
    void (*philox)(sb_key key, const uint64_t *counters, sb_key *blocks);
    void (*normal_pair)(uint64_t radius_word, uint64_t angle_word, double pair[2]);
    bool (*chance)(double p, uint64_t word, uint64_t tie_word);
} lane_build;

/* The builds that this processor runs; NULL past the last. */
const lane_build *lane_build_at(int index);
