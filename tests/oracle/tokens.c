#include "tokens.h"

#include <stdlib.h>

request filtered_request(const char *op, const tensor *logits, filters by) {
    return (request){op,
                     {ARG("logits", logits), ARG("temperature", by.temperature),
                      ARG("top_k", by.top_k), ARG("top_p", by.top_p), ARG("min_p", by.min_p)}};
}

typedef struct {
    double logit;
    int index;
    long double log_odds, odds;
} ranked;

static int by_rank(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->logit > b->logit ? -1 : a->logit < b->logit ? 1 : a->index - b->index;
}

static const ranked *ranking_of(const double *logits, int classes, double temperature) {
    ranked *all = scratch((size_t)classes * sizeof *all);
    for (int i = 0; i < classes; i++) {
        all[i] = (ranked){logits[i], i};
    }
    qsort(all, (size_t)classes, sizeof *all, by_rank);
    for (int i = 0; i < classes; i++) {
        const long double gap = (long double)all[0].logit - (long double)all[i].logit;
        all[i].log_odds = i == 0 ? 0 : -gap / (long double)temperature;
        all[i].odds = expl(all[i].log_odds);
    }
    return all;
}

static long double odds_of_first(const ranked *all, int count) {
    long double total = 0;
    for (int i = count - 1; i >= 0; i--) {
        total += all[i].odds;
    }
    return total;
}

void reference_law(const double *logits, int classes, double temperature, int kept, double *law) {
    const ranked *all = ranking_of(logits, classes, temperature);
    const long double total = odds_of_first(all, kept);
    for (int i = 0; i < classes; i++) {
        law[all[i].index] = i < kept ? (double)(all[i].odds / total) : 0;
    }
}

int reference_kept(const double *logits, int classes, filters by, double leeway, double depth) {
    const ranked *all = ranking_of(logits, classes, by.temperature);
    const int top_k = by.temperature == 0                  ? 1
                      : by.top_k > 0 && by.top_k < classes ? by.top_k
                                                           : classes;
    const long double nucleus = odds_of_first(all, top_k) * (long double)(by.top_p * leeway);
    long double ahead = 1;
    int kept = 1;
    while (kept < top_k && (by.top_p == 1 || ahead < nucleus) &&
           (double)all[kept].odds * leeway >= by.min_p &&
           (double)all[kept].log_odds >= -depth * leeway) {
        ahead += all[kept++].odds;
    }
    return kept;
}

static double raw_logprob(const double *logits, int classes, int token) {
    long double total = 0;
    for (int i = 0; i < classes; i++) {
        total += expl((long double)logits[i] - (long double)logits[token]);
    }
    return (double)-logl(total);
}

const int64_t *tokens_with_right_logprobs(request asked, const tensor *logits, filters by,
                                          const double **law) {
    const sb_type type = compute_type(logits->type);
    const int classes = (int)logits->shape.extents[1];
    request of_law = filtered_request("categorical_probs", logits, by);
    of_law.dtype = DTYPE(type);
    const request filtered = with_argument(asked, (argument)ARG("logprob", 1));
    const request raw = with_argument(asked, (argument)ARG("logprob", "raw"));
    const outcome first = run_accepted(&filtered), second = run_accepted(&raw);
    assert_same_bits(first.outputs[0], run_clean(&asked));
    assert_same_bits(first.outputs[0], second.outputs[0]);
    const double *probs = *law = download_doubles(run_clean(&of_law));
    const double *values = download_doubles(logits), *logprobs = download_doubles(first.outputs[1]);
    const double *raw_logprobs = download_doubles(second.outputs[1]);
    const int64_t *tokens = download(first.outputs[0]);
    const double slack = 16 * epsilon_of(type) + classes * 0x1p-50;
    for (int row = 0; row < first.outputs[0]->count; row++, probs += classes, values += classes) {
        const int token = (int)tokens[row];
        ck_assert(token >= 0 && token < classes && probs[token] > 0);
        const double exact = log(probs[token]), exact_raw = raw_logprob(values, classes, token);
        expect_near(type, logprobs[row], exact, slack * (1 - exact), "logprob", row);
        expect_near(type, raw_logprobs[row], exact_raw, slack * (1 - exact_raw), "raw", row);
    }
    return tokens;
}

enum { SPREAD, FLAT, FEW_VALUES, NEARLY_FLAT, MASKED, RISING, FAR_TAIL, MANY_SCALES, KINDS };

static double awkward_logit(int kind, int index, int classes) {
    const double u = seeded_fraction((uint64_t)classes, (uint64_t)index * KINDS + (uint64_t)kind);
    switch (kind) {
    case SPREAD:
        return -2 * log(1 - u);
    case FLAT:
        return u < 0.5 ? 0.0 : -0.0;
    case FEW_VALUES:
        return floor(3 * u) - 1;
    case NEARLY_FLAT:
        return (u - 0.5) * 1e-3;
    case MASKED:
        return u < 0.01 || index == classes - 1 ? 300 * u - 100 : -HUGE_VAL;
    case RISING:
        return 9.0 * index / classes;
    case FAR_TAIL:
        return index % 997 == 0 ? u : -60 - u;
    default:
        return copysign(exp(-80 * u), index % 2 - 0.5);
    }
}

void for_each_awkward_case(sb_type type, void (*check)(const tensor *logits, filters by)) {
    const filters all[] = {{1, 0, 1, 0},     {1, 20, 0.9, 0},   {0, 5, 0.5, 0.5},
                           {0.9, 0, 0.8, 0}, {2, 2600, 0.7, 0}, {1, 1500, 1, 0},
                           {3, -1, 0, 0},    {0.5, 3, 1, 0.25}, {1e30, 9, 0.99, 1}};
    const int lengths[] = {1, 2, 7, 100, 1030, 9001};
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        const int classes = lengths[i];
        double *values = new_doubles((int64_t)KINDS * classes);
        for (int at = 0; at < KINDS * classes; at++) {
            values[at] = round_to(type, awkward_logit(at / classes, at % classes, classes));
        }
        const tensor *logits = tensor_of_doubles(type, SHAPE(KINDS, classes), values);
        const bool affordable = classes < 2000 || (type >= SB_FLOAT32 && on_fast_target());
        for (int by = 0; by < SB_COUNT(all) && affordable; by++) {
            const size_t mark = scratch_mark();
            check(logits, all[by]);
            release_scratch(mark);
        }
    }
}
