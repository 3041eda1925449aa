#include "histogram.h"

#include "exact.h"

long double edge_of(histogram of, int edge) {
    const long double share = (long double)edge / of.bins;
    const long double low = (long double)of.low, span = (long double)of.high - low;
    return of.uneven ? (long double)(float)(low + span * share * share) : low + span * share;
}

double sigma_of(histogram of) {
    const double mean_width = (double)((edge_of(of, of.bins) - edge_of(of, 0)) / of.bins);
    return of.sigma > 0 ? of.sigma : of.sigma_ratio * mean_width;
}

double value_at(histogram of, double place) {
    return of.symlog ? copysign(expm1(fabs(place)), place) : place;
}

request with_bins(request asked, histogram of) {
    if (of.uneven) {
        double *edges = new_doubles(of.bins + 1);
        for (int i = 0; i <= of.bins; i++) {
            edges[i] = (double)edge_of(of, i);
        }
        const tensor *support = tensor_of_doubles(SB_FLOAT32, SHAPE(of.bins + 1), edges);
        asked = with_argument(asked, (argument)ARG("support", support));
    } else {
        asked = with_argument(asked, (argument)ARG("low", of.low));
        asked = with_argument(asked, (argument)ARG("high", of.high));
        asked = with_argument(asked, (argument)ARG("bins", of.bins));
    }
    if (of.symlog) {
        asked = with_argument(asked, (argument)ARG("transform", "symlog"));
    }
    return asked;
}

request with_histogram(request asked, histogram of) {
    return with_argument(with_bins(asked, of), of.sigma > 0
                                                   ? (argument)ARG("sigma", of.sigma)
                                                   : (argument)ARG("sigma_ratio", of.sigma_ratio));
}

double *reference_probs(histogram of, double value, bool normalize) {
    long double *edges = scratch(((size_t)of.bins + 1) * sizeof *edges);
    for (int i = 0; i <= of.bins; i++) {
        edges[i] = edge_of(of, i);
    }
    EXACT(mean);
    mpfr_set_d(mean, fabs(value), MPFR_RNDN);
    if (of.symlog) {
        mpfr_log1p(mean, mean, MPFR_RNDN);
    }
    mpfr_setsign(mean, mean, value < 0, MPFR_RNDN);
    double *probs = new_doubles(of.bins);
    exact_normal_masses(mean, sigma_of(of), edges, of.bins, normalize, probs);
    return probs;
}

double *reference_two_hot(histogram of, double value) {
    const long double wide = (long double)value;
    const long double place = of.symlog ? copysignl(log1pl(fabsl(wide)), wide) : wide;
    double *probs = new_doubles(of.bins);
    long double left = 1; /* the mass that the earlier bins have not taken */
    for (int bin = 0; bin < of.bins; bin++) {
        const long double centre = (edge_of(of, bin) + edge_of(of, bin + 1)) / 2;
        const long double next = (edge_of(of, bin + 1) + edge_of(of, bin + 2)) / 2;
        const long double beyond =
            bin + 1 < of.bins ? fminl(fmaxl((place - centre) / (next - centre), 0), 1) : 0;
        probs[bin] = (double)(left - beyond);
        left = beyond;
    }
    return probs;
}

long double reference_softmax(const double *logits, int count, long double *softmax) {
    EXACT(sum);
    MPFR_DECL_INIT(term, 80);
    exact_log_sum_exp(sum, term, logits, count);
    for (int i = 0; i < count; i++) {
        mpfr_d_sub(term, logits[i], sum, MPFR_RNDN);
        mpfr_exp(term, term, MPFR_RNDN);
        softmax[i] = mpfr_get_ld(term, MPFR_RNDN);
    }
    return mpfr_get_ld(sum, MPFR_RNDN);
}

double *seeded_logits(sb_type type, int count, double spread) {
    double *logits = new_doubles(count);
    for (int i = 0; i < count; i++) {
        logits[i] = round_to(type, spread * (2 * seeded_fraction(21, (uint64_t)i) - 1));
    }
    return logits;
}

void expect_nan_rows(const tensor *output, int first, int count) {
    const double *found = download_doubles(output);
    const int64_t columns = output->count / output->shape.extents[0];
    for (int64_t i = 0; i < output->count; i++) {
        const bool bad = i / columns >= first && i / columns < first + count;
        ck_assert_msg(!isnan(found[i]) == !bad, "element %lld is %g", (long long)i, found[i]);
    }
}

void expect_bad_support(request asked) {
    const double supports[][5] = {{0, 1, 1, 2, 3},     {0, 2, 1, 3, 4},        {4, 3, 2, 1, 0},
                                  {0, 1, NAN, 3, 4},   {0, 1, 2, 3, INFINITY}, {NAN, 1, 2, 3, 4},
                                  {0, 1, 2, 900, 900}, {0, 1, INFINITY, 3, 4}};
    for (int i = 0; i < SB_COUNT(supports); i++) {
        const tensor *support = tensor_of_doubles(SB_FLOAT32, SHAPE(5), supports[i]);
        asked = with_argument(asked, (argument)ARG("support", support));
        const outcome result = run_accepted(&asked);
        ck_assert_msg(result.bad_count == 3 && result.first_bad == 0, "support %d passed", i);
        expect_nan_rows(result.outputs[0], 0, 3);
    }
}

void expect_bad_bins(request asked) {
    const argument bad[] = {ARG("low", NAN),        ARG("low", 4),         ARG("low", 5),
                            ARG("high", INFINITY),  ARG("sigma", 0),       ARG("sigma", NAN),
                            ARG("sigma", INFINITY), ARG("sigma_ratio", -1)};
    const request good = with_histogram(asked, (histogram){4, 0, 4, 1});
    run_clean(&good);
    for (int i = 0; i < SB_COUNT(bad); i++) {
        expect_refused(with_argument(good, bad[i]), bad[i].name);
    }
    expect_refused(asked, "support");
    expect_bad_support(asked);
}
