#include "selections.h"

#include <stdlib.h>

__extension__ typedef unsigned __int128 product;

typedef struct {
    uint64_t digits[4]; /* the most significant first; the last is the index */
} place;

static int compare_places(const void *first, const void *second) {
    const uint64_t *a = ((const place *)first)->digits, *b = ((const place *)second)->digits;
    int i = 0;
    while (i < 3 && a[i] == b[i]) {
        i++;
    }
    return (a[i] > b[i]) - (a[i] < b[i]);
}

int64_t *reference_order(sb_key key, int64_t n, int *ties) {
    place *places = scratch((size_t)n * sizeof *places);
    int64_t *order = scratch((size_t)n * sizeof *order);
    for (uint64_t i = 0; i < (uint64_t)n; i++) {
        places[i] = (place){{reference_word(key, 32, i), reference_retry_word(key, 64, i, 1, 0),
                             reference_retry_word(key, 64, i, 1, 1), i}};
    }
    qsort(places, (size_t)n, sizeof *places, compare_places);
    *ties = 0;
    for (int64_t i = 0; i < n; i++) {
        order[i] = (int64_t)places[i].digits[3];
        *ties += i > 0 && places[i].digits[0] == places[i - 1].digits[0];
    }
    return order;
}

int64_t reference_bounded(sb_key key, uint64_t element, int64_t bound) {
    const product width = (product)bound;
    product scaled = reference_word(key, 64, element) * width;
    for (int attempt = 1; (uint64_t)scaled < ((product)1 << 64) % width; attempt++) {
        scaled = reference_retry_word(key, 64, element, attempt, 0) * width;
    }
    return (int64_t)(scaled >> 64);
}

tensor *split_keys(sb_key key, int64_t count) {
    sb_key *keys = scratch((size_t)count * sizeof *keys);
    for (int64_t i = 0; i < count; i++) {
        keys[i] = reference_split(key, (uint64_t)i);
    }
    return tensor_of_elements(SB_UINT32, SHAPE(count, 4), keys);
}

tensor *numbered_tensor(sb_type type, shape of) {
    double *values = new_doubles(count_of(of));
    for (int64_t i = 0; i < count_of(of); i++) {
        values[i] = (double)i;
    }
    return tensor_of_doubles(type, of, values);
}

void expect_mistyped(request asked, const char *words) {
    ck_assert_int_eq(run_request(&test_target, &asked).code, SB_BAD_TYPE);
    ck_assert_msg(strstr(sb_last_error(), words), "%s", sb_last_error());
}

/* A sequence is a number in base n, with its first draw as the lowest digit. */
static double chance_of_sequence(int sequence, int length, const double *weights, int n) {
    double chance = 1;
    unsigned drawn = 0;
    for (int draw = 0; draw < length && chance > 0; draw++, sequence /= n) {
        double left = 0, own = 0;
        for (int item = 0; item < n; item++) {
            const double weight = drawn >> item & 1 ? 0 : weights ? weights[item] : 1;
            left += weight;
            own = item == sequence % n ? weight : own;
        }
        chance *= own / left;
        drawn |= 1U << sequence % n;
    }
    return chance;
}

void expect_successive_draws(const double *rows, int count, int length, const double *weights,
                             int n) {
    const int sequences = (int)pow(n, length);
    double *counts = new_doubles(sequences), *chances = new_doubles(sequences);
    memset(counts, 0, (size_t)sequences * sizeof *counts);
    expect_within(rows, count * length, 0, n - 1);
    for (const double *row = rows; row < rows + (ptrdiff_t)count * length; row += length) {
        int sequence = 0;
        for (int draw = length - 1; draw >= 0; draw--) {
            sequence = sequence * n + (int)row[draw];
        }
        counts[sequence]++;
    }
    int cells = 0;
    for (int sequence = 0; sequence < sequences; sequence++) {
        chances[cells] = chance_of_sequence(sequence, length, weights, n);
        counts[cells] = counts[sequence];
        if (chances[cells] > 0) {
            cells++;
        } else if (counts[sequence] > 0) {
            ck_abort_msg("the impossible sequence %d came up", sequence);
        }
    }
    expect_likely(chi_square_p(counts, chances, cells), "sequences of draws");
}
