#include "tests/oracle/expect.h"

enum { BATCH = 3 };

typedef struct {
    sb_type type;
    int frames, classes, labels, blank;
    double *logits, *label_classes;
    double logit_lengths[BATCH], label_lengths[BATCH];
    bool log_probs;
} batch;

/* The first sequence is whole, the second shorter, and the third has no labels. What lies past a
 * length would be a bad value. */
static batch seeded_batch(sb_type type, int frames, int classes, int labels, double spread) {
    batch made = {type,
                  frames,
                  classes,
                  labels,
                  (frames + labels) % classes,
                  new_doubles((int64_t)BATCH * frames * classes),
                  new_doubles((int64_t)BATCH * labels),
                  {frames, floor(0.8 * frames), floor(0.5 * frames)},
                  {labels, floor(0.6 * labels), 0}};
    for (int i = 0; i < BATCH * frames * classes; i++) {
        const int frame = i / classes;
        const double logit = round_to(type, spread * (2 * seeded_fraction(5, (uint64_t)i) - 1));
        made.logits[i] = frame % frames < made.logit_lengths[frame / frames] ? logit : (double)NAN;
    }
    for (int i = 0; i < BATCH * labels; i++) {
        const int label = (int)(seeded_fraction(6, (uint64_t)i) * (classes - 1));
        made.label_classes[i] =
            i % labels < made.label_lengths[i / labels] ? label + (label >= made.blank) : -7;
    }
    return made;
}

static request request_for(const batch *given, DLDevice device) {
    const tensor *parts[] = {
        tensor_of_doubles(given->type, SHAPE(BATCH, given->frames, given->classes), given->logits),
        tensor_of_doubles(SB_INT32, SHAPE(BATCH, given->labels), given->label_classes),
        tensor_of_doubles(SB_INT64, SHAPE(BATCH), given->logit_lengths),
        tensor_of_doubles(SB_INT32, SHAPE(BATCH), given->label_lengths)};
    for (int i = 0; i < SB_COUNT(parts); i++) {
        parts[i] = copy_tensor(LAYOUT_DENSE, device, parts[i]);
    }
    return (request){"ctc_loss",
                     {ARG("logits", parts[0]), ARG("labels", parts[1]),
                      ARG("logit_lengths", parts[2]), ARG("label_lengths", parts[3]),
                      ARG("blank", given->blank), ARG("reduction", "none"), ARG("grad", true),
                      ARG("log_probs", given->log_probs)}};
}

static outcome run(const batch *given) {
    const request asked = request_for(given, test_target.device);
    return run_with_backward(&asked);
}

/* The paper's recursion over 2 labels + 1 states, in long double, whose range holds these paths. */
typedef struct {
    int frames, classes, states;
    int *state_classes;
    long double *softmax;
} textbook;

static textbook textbook_of(const batch *given, int sequence) {
    textbook book = {(int)given->logit_lengths[sequence], given->classes,
                     2 * (int)given->label_lengths[sequence] + 1};
    book.state_classes = scratch((size_t)book.states * sizeof(int));
    book.softmax = scratch((size_t)(book.frames * book.classes + 1) * sizeof(long double));
    for (int state = 0; state < book.states; state++) {
        book.state_classes[state] =
            state % 2 ? (int)given->label_classes[sequence * given->labels + state / 2]
                      : given->blank;
    }
    const double *logits = given->logits + (ptrdiff_t)sequence * given->frames * given->classes;
    for (int first = 0; first < book.frames * book.classes; first += book.classes) {
        long double sum = 0;
        for (int i = first; i < first + book.classes; i++) {
            sum += book.softmax[i] = expl((long double)logits[i]);
        }
        for (int i = first; i < first + book.classes; i++) {
            book.softmax[i] /= given->log_probs ? 1 : sum;
        }
    }
    return book;
}

/* The chance of reaching each frame and state from one end, without that frame's own emission. */
static long double *reaching(const textbook *book, int step) {
    const int states = book->states, *classes = book->state_classes;
    long double *chances = scratch((size_t)(book->frames * states + 1) * sizeof *chances);
    for (int i = 0; i < book->frames * states; i++) {
        const int at = step > 0 ? i : book->frames * states - 1 - i, state = at % states;
        chances[at] = i < states && i < 2;
        for (int back = 0; i >= states && back <= 2 && back <= i % states; back++) {
            const int frame = at / states - step, from = state - step * back;
            if (back < 2 || classes[from] != classes[state]) {
                chances[at] += chances[frame * states + from] *
                               book->softmax[frame * book->classes + classes[from]];
            }
        }
    }
    return chances;
}

/* Turns the softmax into the gradient, and returns the loss. */
static double solve(const textbook *book) {
    long double *joint = reaching(book, 1), total = book->frames == 0 && book->states == 1;
    const long double *after = reaching(book, -1);
    for (int at = 0; at < book->frames * book->states; at++) {
        const int of_class = book->state_classes[at % book->states];
        joint[at] *= after[at] * book->softmax[at / book->states * book->classes + of_class];
        total += at < book->states ? joint[at] : 0;
    }
    for (int at = 0; at < book->frames * book->states; at++) {
        const int of_class = book->state_classes[at % book->states];
        book->softmax[at / book->states * book->classes + of_class] -= joint[at] / total;
    }
    return (double)-logl(total);
}

static void expect_sequence(const batch *given, int sequence, const outcome *result) {
    const textbook book = textbook_of(given, sequence);
    const double loss = solve(&book), epsilon = epsilon_of(given->type);
    const double slack = epsilon * (4 + 4 * sqrt(book.frames));
    const int size = given->frames * given->classes;
    expect_near(compute_type(given->type), download_doubles(result->outputs[0])[sequence], loss,
                isinf(loss) ? 0 : slack + epsilon * fabs(loss), "loss", sequence);
    const double *gradient = download_doubles(result->outputs[1]) + (ptrdiff_t)sequence * size;
    for (int i = 0; i < size; i++) {
        const bool counts = i < book.frames * book.classes && isfinite(loss);
        expect_near(given->type, gradient[i], counts ? (double)book.softmax[i] : 0,
                    counts ? slack : 0, "gradient", i);
    }
}

static void expect_exact(const batch *given) {
    const outcome result = run(given);
    ck_assert_int_eq(result.bad_count, 0);
    for (int sequence = 0; sequence < BATCH; sequence++) {
        expect_sequence(given, sequence, &result);
    }
}

/* Frames, classes and labels, on both sides of the drivers' seams. Some cannot be aligned. */
static const int sizes[][3] = {{0, 3, 0},    {0, 3, 2},   {1, 1, 0},    {1, 2, 1},    {9, 2, 5},
                               {8, 2, 5},    {17, 31, 7}, {24, 32, 8},  {50, 33, 31}, {70, 5, 32},
                               {16, 256, 3}, {7, 257, 4}, {5, 1000, 2}, {130, 3, 65}, {3, 9, 40}};

START_TEST(follows_the_textbook) {
    for (int i = 0; i < SB_COUNT(sizes); i++) {
        const batch given = seeded_batch(FLOAT_TYPE, sizes[i][0], sizes[i][1], sizes[i][2], 3);
        expect_exact(&given);
    }
}
END_TEST

/* These are not normalised, so some losses are negative. */
START_TEST(log_probs_count_as_they_are) {
    batch given = seeded_batch(FLOAT_TYPE, 30, 40, 9, 1);
    given.log_probs = true;
    expect_exact(&given);
    for (int i = 0; i < given.classes; i++) {
        given.logits[i] = -HUGE_VAL;
    }
    given.logits[(ptrdiff_t)given.frames * given.classes] = 1000;
    const outcome result = run(&given);
    ck_assert(result.bad_count == 1 && result.first_bad == 1);
    ck_assert(download_doubles(result.outputs[0])[0] == HUGE_VAL);
}
END_TEST

START_TEST(takes_more_labels_than_a_block_has_threads) {
    const batch given = seeded_batch(SB_FLOAT32, 1150, 40, 1030, 1);
    expect_exact(&given);
}
END_TEST

/* The harness's examples have one size. */
START_TEST(every_size_has_the_bits_of_the_scalar_build) {
    target scalar;
    const char *why = NULL;
    ck_assert_msg(open_target("scalar", &scalar, &why), "%s", why);
    for (int i = 0; i < SB_COUNT(sizes); i++) {
        const batch given = seeded_batch(FLOAT_TYPE, sizes[i][0], sizes[i][1], sizes[i][2], 30);
        const request reference = request_for(&given, scalar.device);
        request in_place = request_for(&given, test_target.device);
        in_place.outputs[1] = tensor_in(in_place.args[0].value);
        const outcome expected = run_request(&scalar, &reference), found = run_accepted(&in_place);
        assert_same_bits(found.outputs[0], expected.outputs[0]);
        assert_same_bits(found.outputs[1], expected.outputs[1]);
    }
    close_target(&scalar);
}
END_TEST

/* With equal logits, each of the C(frames + labels, 2 labels) paths has one chance. */
START_TEST(counts_the_paths) {
    enum { FRAMES = 3000, CLASSES = 50 };
    const tensor *logits =
        broadcast_tensor(TENSOR(FLOAT_TYPE, SHAPE(1), 5), SHAPE(FRAMES, CLASSES));
    const double *loss =
        RESULTS("ctc_loss", {ARG("logits", logits), ARG("labels", TENSOR(SB_UINT8, SHAPE(2), 7, 9)),
                             ARG("logit_lengths", FRAMES), ARG("label_lengths", 2)});
    const double paths = (FRAMES + 2.0) * (FRAMES + 1) * FRAMES * (FRAMES - 1) / 24;
    const double exact = FRAMES * log(CLASSES) - log(paths);
    expect_near(compute_type(FLOAT_TYPE), loss[0], exact, epsilon_of(FLOAT_TYPE) * exact, "loss",
                0);
}
END_TEST

START_TEST(the_workspace_is_for_each_thread_at_planning) {
    enum { SEQUENCES = 64, FRAMES = 200, LABELS = 100, LATTICE_BYTES = 8 * FRAMES * LABELS };
    const request asked = {
        "ctc_loss",
        {ARG("logits",
             broadcast_tensor(TENSOR(SB_FLOAT32, SHAPE(1), 0), SHAPE(SEQUENCES, FRAMES, 2))),
         ARG("labels", broadcast_tensor(TENSOR(SB_INT8, SHAPE(1), 1), SHAPE(LABELS))),
         ARG("logit_lengths", FRAMES), ARG("label_lengths", LABELS), ARG("grad", true)}};
    prepared_call *prepared = prepare_call(&test_target, &asked);
    sb_plan *plan = NULL;
    ck_assert_int_eq(sb_set_threads(test_target.context, 2), SB_OK);
    ck_assert_int_eq(plan_call(&test_target, prepared, &plan), SB_OK);
    ck_assert_uint_lt(sb_plan_workspace_size(plan), (size_t)3 * LATTICE_BYTES);
    ck_assert_int_eq(sb_set_threads(test_target.context, 7), SB_OK);
    ck_assert_int_eq(sb_plan_run(plan, &prepared->call), SB_OK);
    sb_plan_destroy(plan);
    ck_assert(guards_are_intact(prepared->workspace));
    ck_assert_int_eq(sb_set_threads(test_target.context, 0), SB_OK);
    assert_same_bits(prepared->outputs[1], run_accepted(&asked).outputs[1]);
}
END_TEST

static int count_asks(void *asks) {
    ++*(int *)asks;
    return 0;
}

START_TEST(one_long_sequence_keeps_asking_about_an_interrupt) {
    enum { FRAMES = 6000, LABELS = 1500 };
    const request asked = {
        "ctc_loss",
        {ARG("logits", broadcast_tensor(TENSOR(SB_FLOAT32, SHAPE(1), 0), SHAPE(FRAMES, 2))),
         ARG("labels", broadcast_tensor(TENSOR(SB_INT8, SHAPE(1), 1), SHAPE(LABELS))),
         ARG("logit_lengths", FRAMES), ARG("label_lengths", LABELS)}};
    int asks = 0;
    prepared_call *prepared = prepare_call(&test_target, &asked);
    prepared->call.interrupt = count_asks;
    prepared->call.interrupt_data = &asks;
    ck_assert_int_eq(run_prepared(&test_target, prepared).code, SB_OK);
    ck_assert_int_ge(asks, 4);
}
END_TEST

START_TEST(minus_infinity_closes_paths) {
    batch given = seeded_batch(FLOAT_TYPE, 12, 4, 3, 3);
    for (int frame = 0; frame < BATCH * given.frames; frame++) {
        const bool whole = frame / given.frames == 1;
        const int closed = whole ? (int)given.label_classes[given.labels] : frame % given.classes;
        given.logits[frame * given.classes + closed] = -HUGE_VAL;
    }
    expect_exact(&given);
    const request asked = request_for(&given, test_target.device);
    const double *losses = download_doubles(run_clean(&asked));
    ck_assert(isfinite(losses[0]) && losses[1] == HUGE_VAL);
    const request zeroed = with_argument(asked, (argument)ARG("zero_infinity", true));
    const double *finite = download_doubles(run_clean(&zeroed));
    ck_assert(finite[0] == losses[0] && finite[1] == 0);
}
END_TEST

/* The only path costs the gap, twice. */
START_TEST(huge_gaps_keep_their_loss_and_give_no_wrong_gradient) {
    const double gaps[] = {500, 1e5, 1e9, 1e30};
    for (int i = 0; i < SB_COUNT(gaps); i++) {
        const tensor *logits = TENSOR(FLOAT_TYPE, SHAPE(2, 3), gaps[i], 0, 0, 0, 0, -gaps[i]);
        const outcome result = RUN_ALL(
            "ctc_loss", {ARG("logits", logits), ARG("labels", TENSOR(SB_INT8, SHAPE(2), 1, 2)),
                         ARG("logit_lengths", 2), ARG("label_lengths", 2), ARG("grad", true)});
        const double exact = 2 * gaps[i] + log(2), slopes[] = {1, -1, 0, 0.5, 0.5, -1};
        expect_near(FLOAT_TYPE, download_doubles(result.outputs[0])[0], exact,
                    2 * epsilon_of(FLOAT_TYPE) * exact, "loss", i);
        const double *gradient = download_doubles(result.outputs[1]);
        const bool flagged = exact > (FLOAT_TYPE == SB_FLOAT64 ? 5e15 : 1e7);
        ck_assert_int_eq(result.bad_count, flagged);
        for (int at = 0; at < SB_COUNT(slopes); at++) {
            if (flagged) {
                ck_assert(isnan(gradient[at]));
            } else {
                expect_near(FLOAT_TYPE, gradient[at], slopes[at], 1e-6, "slope", at);
            }
        }
    }
}
END_TEST

static void expect_first_flagged(const batch *given) {
    const outcome result = run(given);
    ck_assert(result.bad_count == 1 && result.first_bad == 0);
    ck_assert(isnan(download_doubles(result.outputs[0])[0]));
    const double *gradient = download_doubles(result.outputs[1]);
    for (int i = 0; i < given->frames * given->classes; i++) {
        expect_same(gradient[i], NAN, i);
    }
    expect_sequence(given, 1, &result);
}

START_TEST(bad_sequences_are_flagged) {
    enum { FRAMES = 10, CLASSES = 5, LABELS = 4 };
    batch given = seeded_batch(FLOAT_TYPE, FRAMES, CLASSES, LABELS, 3);
    const struct {
        double *place, value;
    } flaws[] = {{&given.label_classes[3], CLASSES}, {&given.label_classes[0], -1},
                 {&given.label_classes[1], 2e9},     {&given.label_classes[2], given.blank},
                 {given.logit_lengths, FRAMES + 1},  {given.logit_lengths, -1},
                 {given.logit_lengths, 0x1p32},      {given.label_lengths, LABELS + 1},
                 {given.label_lengths, -1},          {&given.logits[49], NAN},
                 {&given.logits[7], HUGE_VAL}};
    for (int i = 0; i < SB_COUNT(flaws); i++) {
        const double good = *flaws[i].place;
        *flaws[i].place = flaws[i].value;
        expect_first_flagged(&given);
        *flaws[i].place = good;
    }
    for (int i = 0; i < CLASSES; i++) {
        given.logits[i] = -HUGE_VAL;
    }
    expect_first_flagged(&given);
    const request asked = request_for(&given, test_target.device);
    expect_refused(with_argument(asked, (argument)ARG("blank", CLASSES)), "blank among");
    expect_refused(with_argument(asked, (argument)ARG("logit_lengths", FRAMES + 1)), "frames of");
    expect_refused(with_argument(asked, (argument)ARG("label_lengths", LABELS + 1)), "last axis");
}
END_TEST

TEST_SUITE(ctc_loss) {
    if (!on_gpu() && !quick) {
        tcase_add_test(tests, the_workspace_is_for_each_thread_at_planning);
        tcase_add_test(tests, one_long_sequence_keeps_asking_about_an_interrupt);
    }
    add_float_test(tests, follows_the_textbook);
    add_float_test(tests, log_probs_count_as_they_are);
    tcase_add_test(tests, takes_more_labels_than_a_block_has_threads);
    add_float_test(tests, every_size_has_the_bits_of_the_scalar_build);
    add_float_test(tests, counts_the_paths);
    add_float_test(tests, minus_infinity_closes_paths);
    tcase_add_loop_test(tests, huge_gaps_keep_their_loss_and_give_no_wrong_gradient, SB_FLOAT32,
                        SB_FLOAT64 + 1);
    add_float_test(tests, bad_sequences_are_flagged);
}
