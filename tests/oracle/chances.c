#include "chances.h"

#include "planted_words.h"

enum { FEW = 1 << 10, MANY = 1 << 16 };

typedef struct {
    request asked;
    sb_type type;
    int bits;
    bool (*happened)(double result);
} event;

double first_bits(const char *op, sb_type type, uint64_t element) {
    const int bits = word_bits(type);
    const uint64_t word = reference_word(reference_op_key(CHANCE_KEY, op), bits, element);
    return ldexp((double)(word >> (bits - 32)), -32);
}

/* The 20 bits that follow on a tie, in their place in that fraction. */
static double next_bits(const event *of, sb_key key, uint64_t element) {
    const uint64_t word =
        reference_retry_word(reference_op_key(key, of->asked.op), of->bits, element, 1, 0);
    return ldexp((double)(word >> (of->bits - 20)), -52);
}

tensor *filled(sb_type type, int count, double value) {
    return broadcast_tensor(TENSOR(type, SHAPE(1), value), SHAPE(count));
}

double *seeded_values(sb_type type, uint64_t seed, int count) {
    double *values = new_doubles(count);
    for (int i = 0; i < count; i++) {
        values[i] = round_to(type, 8 * seeded_fraction(seed, (uint64_t)i) - 4);
    }
    return values;
}

/* 1 where the event happened, else 0. */
static double *indicators(const event *of, sb_value p, int count) {
    request asked = with_argument(of->asked, (argument){"p", p});
    asked.shape = SHAPE(count);
    double *found = download_doubles(run_clean(&asked));
    for (int i = 0; i < count; i++) {
        found[i] = of->happened(found[i]);
    }
    return found;
}

static void expect_rates(const event *of) {
    const double probabilities[] = {0, 0.001, 0.3, 0.5, 0.9, 1};
    for (int run = 0; run < SB_COUNT(probabilities); run++) {
        const double p = probabilities[run], *found = indicators(of, VALUE(p), MANY);
        for (int i = 0; i < FEW; i++) {
            const bool below = first_bits(of->asked.op, of->type, (uint64_t)i) < p;
            expect_near(SB_FLOAT64, found[i], below, 0, "event", i);
        }
        expect_likely(rate_p(MANY * mean_of(found, MANY), MANY, p), "rate");
        if (p == 0.5) {
            expect_independent_neighbours(found, MANY);
        }
    }
}

/* Each element's p ties with its first word, and lies just below or above its second. */
static void expect_ties(const event *of) {
    double *p = new_doubles(FEW);
    for (uint64_t i = 0; i < FEW; i++) {
        p[i] = first_bits(of->asked.op, of->type, i) + next_bits(of, CHANCE_KEY, i) +
               (i % 3 ? 0 : 0x1p-52);
    }
    const double *found = indicators(of, VALUE(tensor_of_doubles(SB_FLOAT64, SHAPE(FEW), p)), FEW);
    for (int i = 0; i < FEW; i++) {
        expect_near(SB_FLOAT64, found[i], i % 3 == 0, 0, "tie", i);
    }
    for (int i = FEW - 6; i < FEW; i++) {
        expect_near(SB_FLOAT64, indicators(of, VALUE(p[i]), FEW)[i], i % 3 == 0, 0, "scalar tie",
                    i);
    }
}

/* Only the least word ties with a p under 2^-32, and only the last with p = 1. */
static void expect_extreme_words(const event *of) {
    const word_place least = place_of_word(of->asked.op, of->bits, 0);
    const word_place last = place_of_word(of->asked.op, of->bits, UINT64_MAX >> (64 - of->bits));
    const double u = next_bits(of, least.key, (uint64_t)least.element);
    const double probabilities[] = {0, 1e-10, u, u + 0x1p-52, 1};
    for (int i = 0; i < SB_COUNT(probabilities); i++) {
        const double p = probabilities[i];
        const request asked = with_argument(of->asked, (argument)ARG("p", p));
        ck_assert_int_eq(of->happened(result_at(asked, least)), u < p);
        ck_assert_int_eq(of->happened(result_at(asked, last)), p == 1);
    }
}

void expect_chance(request asked, sb_type type, bool (*happened)(double result)) {
    asked.key = CHANCE_KEY;
    asked.dtype = DTYPE(type);
    const event of = {asked, type, word_bits(type), happened};
    expect_rates(&of);
    expect_ties(&of);
    expect_extreme_words(&of);
    const double bad[] = {NAN, -1e-300, 1 + 0x1p-52, INFINITY};
    for (int i = 0; i < SB_COUNT(bad) && sb_type_in(type, SB_FLOAT_TYPES); i++) {
        expect_bad_value(asked, "p", 0.25, bad[i]);
    }
}
