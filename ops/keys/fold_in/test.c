#include "tests/oracle/expect.h"
#include "tests/oracle/keys.h"

static sb_key folded(sb_key key, sb_value data) {
    return *(sb_key *)download(RUN("fold_in", {ARG("data", data)}, .key = key));
}

START_TEST(integers_follow_the_reference) {
    const uint64_t numbers[] = {0, 1, UINT32_MAX, UINT64_C(1) << 32, UINT64_C(1) << 63, UINT64_MAX};
    for (int i = 0; i < SB_COUNT(numbers); i++) {
        const sb_key key = seeded_key((uint64_t)i), expected = reference_fold_in(key, numbers[i]);
        expect_key(folded(key, VALUE(numbers[i])), expected);
        expect_key(folded(key, VALUE((int64_t)numbers[i])), expected);
        expect_key(sb_key_fold_in(key, numbers[i]), expected);
    }
}
END_TEST

START_TEST(integer_tensors_broadcast_with_keys) {
    enum { KEYS = 19, NUMBERS = 3 };
    const sb_type type = (sb_type)_i;
    const double numbers[NUMBERS] = {0, 127, DTYPE(type).code == kDLInt ? -128 : 255};
    const tensor *data = tensor_of_doubles(type, SHAPE(NUMBERS), numbers);
    const sb_key *found =
        download(RUN("fold_in", {ARG("data", data)}, .keys = seeded_keys(SHAPE(KEYS, 1, 4))));
    for (int i = 0; i < KEYS * NUMBERS; i++) {
        const uint64_t number = (uint64_t)(int64_t)numbers[i % NUMBERS];
        expect_key(found[i], reference_fold_in(seeded_key((uint64_t)i / NUMBERS), number));
    }
}
END_TEST

START_TEST(texts_follow_the_reference) {
    char text[1000];
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = (char)(i % 5 == 3 ? 0 : seeded_bits(1, i));
    }
    for (size_t length = 0; length < sizeof text; length += length < 40 ? 1 : 137) {
        const sb_key key = seeded_key(length);
        const sb_key expected = reference_fold_in_text(key, text, length);
        expect_key(folded(key, sb_text_value(text, length)), expected);
        expect_key(sb_key_fold_in_text(key, text, length), expected);
    }
}
END_TEST

/* The number is bytes 5 to 12 of a longer text, so it lies in two pieces. */
static sb_key fold_in_as_text(sb_key key, uint64_t number) {
    char text[19] = {0};
    memcpy(text + 5, &number, sizeof number);
    return sb_key_fold_in_text(key, text, sizeof text);
}

START_TEST(every_input_bit_counts) {
    expect_avalanche(_i ? fold_in_as_text : sb_key_fold_in);
}
END_TEST

/* Splits, integers, the same bytes as text, runs of NULs and the key's own bits never meet. */
START_TEST(domains_are_separate) {
    enum { EACH = 24, KINDS = 5 };
    const char nuls[EACH + 9] = {0};
    const sb_key *splits = download(RUN("split", {ARG("n", EACH)}, .key = KEY(0)));
    const sb_key *blocks = download(RUN("bits", .key = KEY(0), .shape = SHAPE(EACH, 4)));
    sb_key keys[KINDS * EACH], *next = keys;
    for (uint64_t i = 0; i < EACH; i++) {
        *next++ = splits[i];
        *next++ = blocks[i];
        *next++ = folded(KEY(0), VALUE(i));
        *next++ = folded(KEY(0), sb_text_value((const char *)&i, sizeof i));
        *next++ = folded(KEY(0), sb_text_value(nuls, i < sizeof i ? i : i + 1));
    }
    int equal_pairs = 0;
    for (int i = 0; i < SB_COUNT(keys); i++) {
        for (int j = 0; j < i; j++) {
            equal_pairs += memcmp(&keys[i], &keys[j], sizeof *keys) == 0;
        }
    }
    ck_assert_int_eq(equal_pairs, 0);
}
END_TEST

START_TEST(order_counts) {
    const sb_key one_two = folded(folded(KEY(0), VALUE(1)), VALUE(2));
    const sb_key two_one = folded(folded(KEY(0), VALUE(2)), VALUE(1));
    ck_assert_mem_ne(&one_two, &two_one, sizeof one_two);
}
END_TEST

TEST_SUITE(fold_in) {
    tcase_add_test(tests, integers_follow_the_reference);
    tcase_add_loop_test(tests, integer_tensors_broadcast_with_keys, SB_INT8, SB_UINT64 + 1);
    tcase_add_test(tests, texts_follow_the_reference);
    tcase_add_loop_test(tests, every_input_bit_counts, 0, 2);
    tcase_add_test(tests, domains_are_separate);
    tcase_add_test(tests, order_counts);
}
