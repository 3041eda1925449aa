#include <math.h>
#include <stdlib.h>

#include "tests/oracle/expect.h"

enum { OFFSETS, NEIGHBOURS, EDGE_IDS, PROBS };

/* On both sides of the drivers' seams. */
static const int degrees[] = {0, 1, 3, 10, 11, 32, 33, 0, 129, 512, 513, 1024, 1025, 5000, 66000};
static const double nodes[] = {14, 3, 0, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 4, 10};
enum { ROWS = SB_COUNT(degrees), NODES = SB_COUNT(nodes) };

typedef struct {
    int fanout;
    bool bernoulli;
    int binades;  /* that the weights span; 0: no weights */
    int distinct; /* neighbours; with few, most ranks are tied */
    double r;
    sb_type ids;
} sampling;

static const sampling samplings[] = {
    {10, false, 0, 1 << 30, 0, SB_INT32},    {600, false, 0, 1 << 30, 0.5, SB_INT64},
    {10, false, 0, 1, 0, SB_UINT32},         {40000, false, 0, 7, 0, SB_INT32},
    {10, false, 4, 1 << 30, 0.25, SB_INT64}, {32, false, 276, 1 << 30, 0, SB_INT32},
    {700, false, 1, 5, 0, SB_INT32},         {0, false, 4, 100, 0, SB_INT32},
    {-1, false, 0, 100, 0, SB_INT64},        {-1, true, 4, 100, 0, SB_INT32},
    {10, true, 0, 1 << 30, 0.5, SB_INT32},   {100, true, 8, 1 << 30, 0, SB_UINT64},
    {3, true, 276, 1 << 30, 0, SB_INT64},    {0, true, 0, 100, 0, SB_INT32}};

typedef struct {
    double indptr[ROWS + 1], *indices, *weights;
    const double *draws;
    int edges;
} graph;

/* From the top binade down, in few values so that some tie; and 0 for one edge in five. */
static double weight_of(int binades, int edge) {
    const int exponent = 127 - (int)(seeded_bits(2, edge) % binades);
    return seeded_bits(3, edge) % 5 == 0 ? 0 : (double)(float)ldexp(1 + edge % 3 * 0.375, exponent);
}

static graph graph_for(const sampling *how) {
    const double lowest = how->ids == SB_INT32 || how->ids == SB_INT64 ? -0x1p29 : 0x1p31;
    graph made = {{0}};
    for (int row = 0; row < ROWS; row++) {
        made.indptr[row + 1] = made.edges += degrees[row];
    }
    made.indices = new_doubles(made.edges);
    made.weights = new_doubles(made.edges);
    for (int edge = 0; edge < made.edges; edge++) {
        made.indices[edge] = ((double)(seeded_bits(1, edge) % how->distinct) + lowest) *
                             (sb_type_size(how->ids) == 8 ? 0x1p20 : 1);
        made.weights[edge] = how->binades ? weight_of(how->binades, edge) : 1;
    }
    const tensor *ids = tensor_of_doubles(how->ids, SHAPE(made.edges), made.indices);
    made.draws = RESULTS("id_uniform",
                         {ARG("ids", ids), ARG("seed", 42), ARG("seed2", 7), ARG("r", how->r)});
    return made;
}

typedef struct {
    double key;
    int edge;
} keyed_edge;

static int by_key(const void *left, const void *right) {
    const keyed_edge *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->edge - b->edge;
}

/* The definition, for one row: sets each kept edge's probability, and 0 for the others. */
static void mark_row(const graph *from, const sampling *how, int row, double *chances) {
    const int first = (int)from->indptr[row], degree = degrees[row];
    keyed_edge *order = scratch(degree * sizeof *order);
    double total = 0;
    int count = 0;
    for (int edge = first; edge < first + degree; edge++) {
        chances[edge] = 0;
        total += from->weights[edge];
        if (from->weights[edge] > 0) {
            order[count++] = (keyed_edge){-log1p(-from->draws[edge]) / from->weights[edge], edge};
        }
    }
    if (!how->bernoulli) {
        qsort(order, count, sizeof *order, by_key);
    }
    for (int i = 0; i < count; i++) {
        const int edge = order[i].edge;
        const double chance = how->fanout < 0  ? 1
                              : how->bernoulli ? fmin(1, how->fanout * from->weights[edge] / total)
                                               : i < how->fanout;
        chances[edge] = from->draws[edge] <= chance ? chance : 0;
    }
}

static request request_for(const graph *from, const sampling *how) {
    const shape edges = SHAPE(from->edges);
    tensor *weights = how->binades ? tensor_of_doubles(SB_FLOAT32, edges, from->weights) : NULL;
    return (request){"labor_sample",
                     {ARG("indptr", tensor_of_doubles(how->ids, SHAPE(ROWS + 1), from->indptr)),
                      ARG("indices", tensor_of_doubles(how->ids, edges, from->indices)),
                      ARG("nodes", tensor_of_doubles(how->ids, SHAPE(NODES), nodes)),
                      ARG("fanout", how->fanout), ARG("seed", 42), ARG("seed2", 7),
                      ARG("r", how->r), ARG("weights", weights), ARG("probs", how->bernoulli),
                      ARG("method", how->bernoulli ? "bernoulli" : "exact"),
                      ARG("capacity", from->edges + 1000)}};
}

static void expect_definition(const graph *from, const sampling *how, const outcome *got) {
    const double *offsets = download_doubles(got->outputs[OFFSETS]);
    const double *neighbours = download_doubles(got->outputs[NEIGHBOURS]);
    const double *edges = download_doubles(got->outputs[EDGE_IDS]);
    const double *probs = how->bernoulli ? download_doubles(got->outputs[PROBS]) : NULL;
    double *chances = new_doubles(from->edges);
    int place = 0;
    for (int i = 0; i < NODES; i++) {
        const int row = (int)nodes[i];
        expect_same(offsets[i], place, i);
        mark_row(from, how, row, chances);
        for (int edge = (int)from->indptr[row]; edge < from->indptr[row + 1]; edge++) {
            if (chances[edge] == 0) {
                continue;
            }
            expect_same(edges[place], edge, place);
            expect_same(neighbours[place], from->indices[edge], place);
            if (probs) {
                expect_near(SB_FLOAT32, probs[place], chances[edge], chances[edge] * 1e-9,
                            "the probability", place);
            }
            place++;
        }
    }
    expect_same(offsets[NODES], place, NODES);
    expect_within(edges + place, from->edges + 1000 - place, -1, -1);
}

START_TEST(equals_its_definition_on_any_threads) {
    const sampling *how = &samplings[_i];
    const graph from = graph_for(how);
    request asked = request_for(&from, how);
    ck_assert_int_eq(sb_set_threads(test_target.context, 5), SB_OK);
    const outcome got = run_accepted(&asked);
    ck_assert_int_eq(got.bad_count, 0);
    ck_assert_int_eq(got.outputs[NEIGHBOURS]->type, how->ids);
    expect_definition(&from, how, &got);

    ck_assert_int_eq(sb_set_threads(test_target.context, 1), SB_OK);
    assert_same_bits(run_accepted(&asked).outputs[EDGE_IDS], got.outputs[EDGE_IDS]);
    asked = with_argument(asked, (argument){"capacity", {SB_NONE}});
    assert_same_bits(run_clean(&asked), got.outputs[OFFSETS]);
    ck_assert_int_eq(sb_set_threads(test_target.context, 0), SB_OK);
}
END_TEST

enum { TRIALS = 1 << 15 };

/* One row of edges to the neighbours 0, 1, ..., under each of a batch of seeds. Cell c counts the
 * trials that keep the edges whose bits c has. */
static void count_subsets(const tensor *weights, int fanout, const char *method, double *counts) {
    const int degree = (int)weights->count;
    double *seeds = new_doubles(TRIALS);
    for (int trial = 0; trial < TRIALS; trial++) {
        seeds[trial] = trial;
    }
    const outcome got = RUN_ALL(
        "labor_sample", {ARG("indptr", TENSOR(SB_INT32, SHAPE(2), 0, degree)),
                         ARG("indices", tensor_of_doubles(SB_INT32, SHAPE(degree), seeds)),
                         ARG("nodes", TENSOR(SB_INT32, SHAPE(1), 0)), ARG("fanout", fanout),
                         ARG("seed", tensor_of_doubles(SB_INT64, SHAPE(TRIALS), seeds)),
                         ARG("weights", weights), ARG("method", method), ARG("capacity", degree)});
    const double *edges = download_doubles(got.outputs[EDGE_IDS]);
    for (int trial = 0; trial < TRIALS; trial++) {
        int subset = 0;
        for (int i = 0; i < degree; i++, edges++) {
            subset |= *edges < 0 ? 0 : 1 << (int)*edges;
        }
        counts[subset]++;
    }
}

START_TEST(one_of_two_goes_by_weight) {
    double counts[4] = {0};
    count_subsets(TENSOR(SB_FLOAT32, SHAPE(2), 1, 2), 1, "exact", counts);
    ck_assert(counts[1] + counts[2] == TRIALS);
    expect_likely(chi_square_p(counts + 1, (double[]){1.0 / 3, 2.0 / 3}, 2), "the first edge");
}
END_TEST

static const double four_weights[] = {1, 2, 3, 4};

START_TEST(exact_is_drawing_without_replacement) {
    double counts[16] = {0}, of_pairs[6], chances[6];
    count_subsets(tensor_of_doubles(SB_FLOAT32, SHAPE(4), four_weights), 2, "exact", counts);
    for (int a = 0, pair = 0; a < 4; a++) {
        for (int b = 0; b < a; b++, pair++) {
            const double x = four_weights[a] / 10, y = four_weights[b] / 10;
            of_pairs[pair] = counts[1 << a | 1 << b];
            chances[pair] = x * y / (1 - x) + y * x / (1 - y);
        }
    }
    expect_likely(chi_square_p(of_pairs, chances, 6), "pairs");
}
END_TEST

START_TEST(bernoulli_keeps_edges_independently) {
    double counts[16] = {0}, chances[16];
    count_subsets(tensor_of_doubles(SB_FLOAT32, SHAPE(4), four_weights), 2, "bernoulli", counts);
    for (int subset = 0; subset < 16; subset++) {
        chances[subset] = 1;
        for (int edge = 0; edge < 4; edge++) {
            const double kept = 2 * four_weights[edge] / 10;
            chances[subset] *= subset >> edge & 1 ? kept : 1 - kept;
        }
    }
    expect_likely(chi_square_p(counts, chances, 16), "subsets");
}
END_TEST

/* Three rows of two edges, of which all are kept. */
static request small_request(void) {
    return (request){"labor_sample",
                     {ARG("indptr", TENSOR(SB_INT64, SHAPE(4), 0, 2, 4, 6)),
                      ARG("indices", TENSOR(SB_INT32, SHAPE(6), 10, 11, 12, 13, 14, 15)),
                      ARG("nodes", TENSOR(SB_INT64, SHAPE(3), 0, 1, 2)), ARG("fanout", 2),
                      ARG("seed", 42), ARG("capacity", 6)}};
}

static void expect_outcome(argument changed, int bad_count, int first_bad, const tensor *offsets,
                           const tensor *neighbours) {
    const request asked = with_argument(small_request(), changed);
    const outcome got = run_accepted(&asked);
    ck_assert_int_eq(got.bad_count, bad_count);
    ck_assert_int_eq(got.first_bad, first_bad);
    assert_same_bits(got.outputs[OFFSETS], offsets);
    assert_same_bits(got.outputs[NEIGHBOURS], neighbours);
}

static void expect_middle_row_bad(argument changed) {
    expect_outcome(changed, 1, 1, TENSOR(SB_INT64, SHAPE(4), 0, 2, 2, 4),
                   TENSOR(SB_INT32, SHAPE(6), 10, 11, 14, 15, -1, -1));
}

START_TEST(a_bad_node_or_weight_empties_only_its_row) {
    static const double bad_nodes[] = {-1, 3, 0x1p32, 0x1p62},
                        weights[] = {-1, NAN, HUGE_VAL, 1e39};
    expect_middle_row_bad((argument)ARG("nodes", TENSOR(SB_INT64, SHAPE(3), 0, bad_nodes[_i], 2)));
    expect_middle_row_bad(
        (argument)ARG("weights", TENSOR(SB_FLOAT64, SHAPE(6), 1, 1, 1, weights[_i], 1, 1)));
}
END_TEST

START_TEST(bad_offsets_empty_only_their_rows) {
    expect_outcome((argument)ARG("indptr", TENSOR(SB_INT64, SHAPE(4), 4, 6, 0, 2)), 1, 1,
                   TENSOR(SB_INT64, SHAPE(4), 0, 2, 2, 4),
                   TENSOR(SB_INT32, SHAPE(6), 14, 15, 10, 11, -1, -1));
    expect_outcome((argument)ARG("indptr", TENSOR(SB_INT64, SHAPE(4), -0x1p63, 2, 4, 7)), 2, 0,
                   TENSOR(SB_INT64, SHAPE(4), 0, 0, 2, 2),
                   TENSOR(SB_INT32, SHAPE(6), 12, 13, -1, -1, -1, -1));
}
END_TEST

START_TEST(a_bad_weight_is_found_in_a_long_row) {
    const sampling how = {10, _i, 4, 100, 0, SB_INT32};
    graph from = graph_for(&how);
    from.weights[from.edges - 20000] = NAN;
    const request asked = request_for(&from, &how);
    const outcome got = run_accepted(&asked);
    ck_assert(got.bad_count == 1 && got.first_bad == 0);
    expect_same(download_doubles(got.outputs[OFFSETS])[1], 0, 1);
}
END_TEST

START_TEST(a_bad_parameter_empties_only_its_problem) {
    const tensor *offsets = TENSOR(SB_INT64, SHAPE(2, 4), 0, 2, 4, 6, 0, 0, 0, 0);
    const tensor *neighbours =
        TENSOR(SB_INT32, SHAPE(2, 6), 10, 11, 12, 13, 14, 15, -1, -1, -1, -1, -1, -1);
    expect_outcome((argument)ARG("r", TENSOR(SB_FLOAT32, SHAPE(2), 1, NAN)), 3, 3, offsets,
                   neighbours);
    expect_outcome((argument)ARG("fanout", TENSOR(SB_INT8, SHAPE(2), -1, -2)), 3, 3, offsets,
                   neighbours);
}
END_TEST

START_TEST(an_overflow_keeps_true_offsets) {
    const tensor *offsets = TENSOR(SB_INT64, SHAPE(4), 0, 2, 4, 6);
    expect_outcome((argument)ARG("capacity", 3), 2, 1, offsets,
                   TENSOR(SB_INT32, SHAPE(3), 10, 11, 12));
    expect_outcome((argument)ARG("capacity", 0), 3, 0, offsets, TENSOR(SB_INT32, SHAPE(0), 0));
}
END_TEST

START_TEST(offsets_past_their_type_are_bad) {
    const outcome got = RUN_ALL(
        "labor_sample",
        {ARG("indptr", TENSOR(SB_INT32, SHAPE(2), 0, 1 << 30)),
         ARG("indices", broadcast_tensor(TENSOR(SB_INT32, SHAPE(1), 7), SHAPE(1 << 30))),
         ARG("nodes", TENSOR(SB_INT32, SHAPE(2), 0, 0)), ARG("fanout", -1), ARG("seed", 42)});
    ck_assert(got.bad_count == 1 && got.first_bad == 1);
    assert_same_bits(got.outputs[OFFSETS], TENSOR(SB_INT32, SHAPE(3), 0, 1 << 30, -1));
}
END_TEST

START_TEST(no_nodes_give_only_padding) {
    expect_outcome((argument)ARG("nodes", TENSOR(SB_INT64, SHAPE(0), 0)), 0, 0,
                   TENSOR(SB_INT64, SHAPE(1), 0),
                   TENSOR(SB_INT32, SHAPE(6), -1, -1, -1, -1, -1, -1));
}
END_TEST

START_TEST(bad_arguments_are_refused) {
    const argument changes[] = {ARG("fanout", -2), ARG("r", 2), ARG("probs", 1),
                                ARG("weights", TENSOR(SB_FLOAT32, SHAPE(1), 1)),
                                ARG("indptr", TENSOR(SB_INT64, SHAPE(0), 0))};
    for (int i = 0; i < SB_COUNT(changes); i++) {
        expect_refused(with_argument(small_request(), changes[i]), changes[i].name);
    }
}
END_TEST

TEST_SUITE(labor_sample) {
    tcase_add_loop_test(tests, equals_its_definition_on_any_threads, 0, SB_COUNT(samplings));
    tcase_add_test(tests, one_of_two_goes_by_weight);
    tcase_add_test(tests, exact_is_drawing_without_replacement);
    tcase_add_test(tests, bernoulli_keeps_edges_independently);
    tcase_add_loop_test(tests, a_bad_node_or_weight_empties_only_its_row, 0, 4);
    tcase_add_test(tests, bad_offsets_empty_only_their_rows);
    tcase_add_loop_test(tests, a_bad_weight_is_found_in_a_long_row, 0, 2);
    tcase_add_test(tests, a_bad_parameter_empties_only_its_problem);
    tcase_add_test(tests, an_overflow_keeps_true_offsets);
    tcase_add_test(tests, offsets_past_their_type_are_bad);
    tcase_add_test(tests, no_nodes_give_only_padding);
    tcase_add_test(tests, bad_arguments_are_refused);
}
