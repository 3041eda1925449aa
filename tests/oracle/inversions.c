#include "inversions.h"

#include "planted_words.h"

enum { DRAWS = 1 << 9, MANY_DRAWS = 1 << 15, TAIL_DRAWS = 1 << 19 };

/* A law with its parameters. `spread` is the scale or the rate. */
typedef struct {
    const inverted_law *law;
    sb_type type;
    double loc, spread;
} member;

static request request_of(const member *of) {
    const request asked = {of->law->op, .dtype = DTYPE(of->type), .key = KEY(8)};
    if (of->law->by_rate) {
        return with_argument(asked, (argument)ARG("rate", of->spread));
    }
    return with_argument(with_argument(asked, (argument)ARG("loc", of->loc)),
                         (argument)ARG("scale", of->spread));
}

static double *draw(const member *of, int count) {
    request asked = request_of(of);
    asked.shape = SHAPE(count);
    return download_doubles(run_clean(&asked));
}

static long double scale_of(const member *of) {
    return of->law->by_rate ? 1 / (long double)of->spread : (long double)of->spread;
}

static long double variate_of(const member *of, uint64_t word) {
    EXACT(u);
    mpfr_set_uj(u, word, MPFR_RNDN);
    mpfr_add_d(u, u, 0.5, MPFR_RNDN);
    mpfr_div_2si(u, u, word_bits(of->type), MPFR_RNDN);
    of->law->variate(u);
    return mpfr_get_ld(u, MPFR_RNDN);
}

static double cdf(long double x, const void *parameters) {
    const member *of = parameters;
    EXACT(z);
    mpfr_set_ld(z, (x - (long double)of->loc) / scale_of(of), MPFR_RNDN);
    of->law->cdf(z);
    return mpfr_get_d(z, MPFR_RNDN);
}

static void expect_image(const member *of, uint64_t word, double found) {
    const double most = largest_value(of->type);
    const double least = of->law->by_rate ? smallest_value(of->type) : -most;
    const long double z = variate_of(of, word);
    const double exact = clamp_to((double)((long double)of->loc + scale_of(of) * z), least, most);
    const double error =
        (of->law->relative * fabs((double)z) + of->law->absolute) * epsilon_of(of->type);
    const double slack =
        (double)(scale_of(of) * (long double)error) + ulp_at(compute_type(of->type), exact);
    expect_within(&found, 1, least, most);
    expect_near(of->type, found, exact, of->spread == 0 ? 0 : slack, of->law->op, (int64_t)word);
}

/* The two words at each end and in the middle, and two that are deep in a tail. */
static void expect_extreme_words(const member *members, int count) {
    const int bits = word_bits(members->type);
    const uint64_t last = UINT64_MAX >> (64 - bits);
    const uint64_t words[] = {0, 1, 200, last / 2, last / 2 + 1, last - 200, last - 1, last};
    for (int i = 0; i < SB_COUNT(words); i++) {
        const word_place place = place_of_word(members->law->op, bits, words[i]);
        for (const member *of = members; of < members + count; of++) {
            expect_image(of, words[i], result_at(request_of(of), place));
        }
    }
}

/* Between the ordinary and the extreme spreads lie those where only the far tails need a clamp. */
static void expect_images(const inverted_law *law, sb_type type) {
    const double most = largest_value(type), least = smallest_value(type);
    const double loc = law->by_rate ? 0 : -3.5, far = law->by_rate ? 0 : most;
    const double tiny = ldexp(1, -ilogb(most));
    const member members[] = {{law, type, 0, 1},
                              {law, type, loc, 0.375},
                              {law, type, 0, most / 16},
                              {law, type, 0, 8 * tiny},
                              {law, type, 0, most / 0x1p20},
                              {law, type, 0, tiny / 8},
                              {law, type, far, most},
                              {law, type, 0, least},
                              {law, type, loc, law->by_rate ? 3 : 0}};
    const sb_key op_key = reference_op_key(KEY(8), law->op);
    for (const member *of = members; of < members + SB_COUNT(members); of++) {
        const double *found = draw(of, DRAWS);
        for (uint64_t i = 0; i < DRAWS; i++) {
            expect_image(of, reference_word(op_key, word_bits(type), i), found[i]);
        }
    }
    expect_extreme_words(members, SB_COUNT(members));
}

static void expect_law(const member *of) {
    double *draws = draw(of, MANY_DRAWS);
    expect_independent_neighbours(draws, MANY_DRAWS);
    expect_likely(kolmogorov_p(draws, MANY_DRAWS, of->type, cdf, of), of->law->op);
}

/* The counts beyond the quantiles 2^-4, 2^-9 and 2^-14 of each side. */
static void expect_tails(const member *of) {
    const double *draws = draw(of, TAIL_DRAWS);
    const uint64_t last = UINT64_MAX >> (64 - word_bits(of->type));
    for (int cut = 0; cut < 6; cut++) {
        const uint64_t word = last >> (4 + cut / 2 * 5);
        const long double z = variate_of(of, cut % 2 ? last - word : word);
        const double point = (double)((long double)of->loc + scale_of(of) * z);
        int below = 0;
        for (int i = 0; i < TAIL_DRAWS; i++) {
            below += draws[i] <= point;
        }
        expect_likely(rate_p(below, TAIL_DRAWS, cdf((long double)point, of)), "tail");
    }
}

static void expect_bad_parameters(const member *of) {
    const double bad[] = {NAN, HUGE_VAL, -HUGE_VAL};
    const char *spread = of->law->by_rate ? "rate" : "scale";
    expect_bad_value(request_of(of), spread, 1, of->law->by_rate ? 0 : -1e-30);
    for (int i = 0; i < SB_COUNT(bad); i++) {
        expect_bad_value(request_of(of), spread, 1, bad[i]);
        if (!of->law->by_rate) {
            expect_bad_value(request_of(of), "loc", 0, bad[i]);
        }
    }
}

void expect_inverted_law(const inverted_law *law, sb_type type) {
    const member ordinary = {law, type, law->by_rate ? 0 : 1.5, 3};
    expect_images(law, type);
    expect_law(&ordinary);
    if (type == compute_type(type)) {
        expect_tails(&ordinary);
    }
    expect_bad_parameters(&ordinary);
}
