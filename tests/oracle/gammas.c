#include "gammas.h"

enum { DRAWS = 1 << 13, MANY_DRAWS = 1 << 18, PILOT = 1 << 12 };

static request request_for(sampler from, sb_type type, const double values[2], int count) {
    request asked = {from.op, .dtype = DTYPE(type), .key = KEY(11)};
    asked.shape = SHAPE(count);
    for (int i = 0; i < 2 && from.names[i]; i++) {
        asked = with_argument(asked, (argument)ARG(from.names[i], values[i]));
    }
    return from.log ? with_argument(asked, (argument)ARG("log", 1)) : asked;
}

double *draw_from(sampler from, sb_type type, double values[2], int count) {
    for (int i = 0; i < 2; i++) {
        values[i] = round_to(compute_type(type), values[i]);
    }
    const request asked = request_for(from, type, values, count);
    return download_doubles(run_clean(&asked));
}

static void expect_fit(double p, sampler from, sb_type type, const double values[2]) {
    ck_assert_msg(p > SIGNIFICANCE, "%s%s(%g, %g) in %s: the p-value is %g", from.log ? "log " : "",
                  from.op, values[0], values[1], sb_describe_type(type)->name, p);
}

void expect_law_at(sampler from, sb_type type, double first, double second) {
    double values[] = {first, second};
    const size_t mark = scratch_mark();
    double *draws = draw_from(from, type, values, DRAWS);
    expect_fit(kolmogorov_p(draws, DRAWS, type, from.cdf, values), from, type, values);
    release_scratch(mark);
}

/* A few draws, which their own test sorts, choose the points; and the rest are counted. */
void expect_cells_at(sampler from, sb_type type, double first, double second) {
    const int ranks[] = {2, 16, 128, 512, 1280, 2048, 2816, 3584, 3968, 4080, PILOT - 3};
    enum { CUTS = SB_COUNT(ranks) };
    double values[] = {first, second}, counts[CUTS + 1] = {0}, masses[CUTS + 1] = {[CUTS] = 1};
    const size_t mark = scratch_mark();
    double *draws = draw_from(from, type, values, MANY_DRAWS);
    expect_fit(kolmogorov_p(draws, PILOT, type, from.cdf, values), from, type, values);
    for (int i = PILOT; i < MANY_DRAWS; i++) {
        int cell = 0;
        for (int cut = 0; cut < CUTS; cut++) {
            cell += draws[i] > draws[ranks[cut]];
        }
        counts[cell]++;
    }
    for (int cut = CUTS - 1; cut >= 0; cut--) {
        const double last = draws[ranks[cut]];
        masses[cut] =
            from.cdf((long double)last / 2 + (long double)value_above(type, last) / 2, values);
        masses[cut + 1] -= masses[cut];
    }
    expect_fit(chi_square_p(counts, masses, CUTS + 1), from, type, values);
    release_scratch(mark);
}

void expect_mixed_laws(sampler from, sb_type type, const double firsts[3], double second) {
    enum { KINDS = 3, COUNT = KINDS * DRAWS };
    double values[] = {firsts[0], second}, *given = new_doubles(COUNT), *own = new_doubles(COUNT);
    for (uint64_t i = 0; i < COUNT; i++) {
        given[i] = firsts[seeded_bits(1, i) % KINDS];
    }
    const request asked =
        with_argument(request_for(from, type, values, COUNT),
                      (argument)ARG(from.names[0], tensor_of_doubles(type, SHAPE(COUNT), given)));
    const double *draws = download_doubles(run_clean(&asked));
    expect_independent_neighbours(draws, COUNT);
    for (int kind = 0; kind < KINDS; kind++) {
        int count = 0;
        values[0] = firsts[kind];
        for (int i = 0; i < COUNT; i++) {
            own[count] = draws[i];
            count += given[i] == values[0];
        }
        expect_independent_neighbours(own, count);
        expect_fit(kolmogorov_p(own, count, type, from.cdf, values), from, type, values);
    }
}

void expect_positive_parameters(sampler from, sb_type type) {
    const double good[] = {0.5, 2}, bad[] = {NAN, HUGE_VAL, 0, -1};
    for (int i = 0; i < 2 && from.names[i]; i++) {
        for (int j = 0; j < SB_COUNT(bad); j++) {
            expect_bad_value(request_for(from, type, good, 1), from.names[i], good[i], bad[j]);
        }
    }
}
