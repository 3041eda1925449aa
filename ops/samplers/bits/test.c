#include "tests/oracle/expect.h"
#include "tests/oracle/keys.h"

/* The next four words after curand_init(seed, stream, offset) on an H100. */
static const struct {
    uint64_t seed, stream;
    int64_t offset;
    uint32_t words[4];
} curand[] = {
    {0, 0, 0, {1713891541, 3781805453, 3159862348, 2600524760}},
    {42, 0, 4, {4242219303, 1404726525, 2207210094, 1951270651}},
    {42, 7, 1001, {1384897786, 789797596, 65372763, 100262428}},
    {UINT64_MAX, UINT64_MAX, 17179869182, {1998096305, 3447825604, 4071332875, 2908407931}},
    {20261225, 1ULL << 40, (1LL << 45) + 3, {508326018, 1821503548, 3951075264, 2268769441}}};

static void *draw_part(sb_key key, sb_type type, int64_t origin, int64_t count) {
    const sb_region part = {sizeof part, 1, &(int64_t){SB_MAX_ELEMENTS}, &origin, &count};
    return download(RUN("bits", .dtype = DTYPE(type), .key = key, .region = &part));
}

START_TEST(words_are_curands) {
    const sb_key key = sb_make_key(curand[_i].seed, curand[_i].stream);
    const uint32_t *found = draw_part(key, SB_UINT32, curand[_i].offset, 4);
    ck_assert_mem_eq(found, curand[_i].words, sizeof curand[_i].words);
}
END_TEST

/* At the start, across each width's carry into the counter's second word, and at the very end. */
START_TEST(every_integer_type_has_random123s_bits) {
    enum { COUNT = 1001 };
    const sb_type type = (sb_type)_i;
    const int bits = DTYPE(type).bits;
    const int64_t origins[] = {0, (1LL << 33) - 333, (1LL << 34) - 333, SB_MAX_ELEMENTS - COUNT};
    for (int part = 0; part < SB_COUNT(origins); part++) {
        const void *found = draw_part(seeded_key(0), type, origins[part], COUNT);
        for (int i = 0; i < COUNT; i++) {
            const uint64_t word =
                reference_word(seeded_key(0), bits == 64 ? 64 : 32, (uint64_t)(origins[part] + i));
            ck_assert_uint_eq(load_element(type, found, i), word & UINT64_MAX >> (64 - bits));
        }
    }
}
END_TEST

/* 2^31 elements, one more than an int32 counts. */
START_TEST(a_huge_output_is_filled) {
    enum { ROWS = 65536, COLUMNS = 32768 };
    tensor *out = new_tensor(test_target.device, SB_UINT8, SHAPE(ROWS, COLUMNS));
    RUN("bits", .key = KEY(1), .outputs = {out});
    uint64_t row[COLUMNS / 8];
    int64_t unwritten = 0, wrong = 0;
    for (uint64_t start = 0; start < (uint64_t)ROWS * COLUMNS; start += COLUMNS) {
        device_read(test_target.device, row, (char *)out->dl.data + start, COLUMNS);
        for (int i = 0; i < SB_COUNT(row); i++) {
            unwritten += row[i] == UINT64_MAX / 255 * POISON;
        }
        const uint8_t last = (uint8_t)reference_word(KEY(1), 32, start + COLUMNS - 1);
        wrong += ((uint8_t *)row)[COLUMNS - 1] != last;
    }
    ck_assert_int_eq(unwritten, 0);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

TEST_SUITE(bits) {
    tcase_add_loop_test(tests, words_are_curands, 0, SB_COUNT(curand));
    tcase_add_loop_test(tests, every_integer_type_has_random123s_bits, SB_INT8, SB_UINT64 + 1);
    if (on_fast_target() && !quick) {
        tcase_add_test(tests, a_huge_output_is_filled);
    }
}
