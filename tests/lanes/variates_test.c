/* Philox, and the variates made of its words. */
#include <math.h>
#include <string.h>

#include "tested.h"
#include "tests/oracle/exact.h"
#include "tests/oracle/streams.h"

/* From Random123's kat_vectors: the counter, the key, and the block. */
static const uint32_t known_answers[][10] = {
    {0, 0, 0, 0, 0, 0, 0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8},
    {~0U, ~0U, ~0U, ~0U, ~0U, ~0U, 0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD},
    {0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0, 0xD16CFE09, 0x94FDCCEB,
     0x5001E420, 0x24126EA1}};

START_TEST(philox_gives_the_known_answers) {
    for (int i = 0; i < SB_COUNT(known_answers); i++) {
        const uint32_t *row = known_answers[i];
        const uint64_t counters[BATCH] = {row[0] | (uint64_t)row[1] << 32};
        sb_key blocks[BATCH];
        tested_build(_i)->philox((sb_key){{row[4], row[5], row[2], row[3]}}, counters, blocks);
        ck_assert_mem_eq(blocks, row + 6, sizeof *blocks);
    }
}
END_TEST

START_TEST(philox_equals_random123) {
    for (uint64_t trial = 0; trial < 256; trial++) {
        const sb_key key = sb_make_key(seeded_bits(1, trial), seeded_bits(2, trial));
        uint64_t counters[BATCH];
        sb_key blocks[BATCH], expected[BATCH];
        for (int i = 0; i < BATCH; i++) {
            counters[i] = seeded_bits(3 + trial, (uint64_t)i);
            expected[i] = reference_block(key, counters[i]);
        }
        tested_build(_i)->philox(key, counters, blocks);
        ck_assert(memcmp(blocks, expected, sizeof blocks) == 0);
    }
}
END_TEST

/* Radius words of every length, from both ends of their range and with both signs. */
START_TEST(normal_pairs_are_box_and_mullers) {
    const lane_build *build = tested_build(_i);
    const int unused = 64 - build->bits;
    for (uint64_t trial = 0; trial < 4096; trial++) {
        const uint64_t short_word = seeded_bits(1, trial) >> trial / 2 % 64;
        const uint64_t radius =
            ((trial % 2 ? ~short_word : short_word) ^ trial / 128 << 63) >> unused;
        const uint64_t angle = seeded_bits(2, trial) >> unused;
        double found[2], expected[2];
        build->normal_pair(radius, angle, found);
        exact_normal_pair(build->bits, radius, angle, expected);
        const double error = hypot(found[0] - expected[0], found[1] - expected[1]);
        if (!(error <= normal_pair_tolerance(build->bits, expected))) {
            ck_abort_msg("words %#jx and %#jx are %g off", (uintmax_t)radius, (uintmax_t)angle,
                         error);
        }
    }
}
END_TEST

START_TEST(normals_reach_far_into_both_tails) {
    const lane_build *build = tested_build(_i);
    const uint64_t top_bit = UINT64_C(1) << (build->bits - 1);
    const double reach = build->bits == 32 ? 6.66 : 9.41;
    for (int member = 0; member < 2; member++) {
        const uint64_t angle = member ? top_bit - 2 : 0;
        double one[2], other[2];
        build->normal_pair(0, angle, one);
        build->normal_pair(0, angle + 1, other);
        ck_assert_double_eq_tol(one[member], reach + 0.005, 0.005);
        ck_assert_double_eq(other[member], -one[member]);
    }
}
END_TEST

/* Whether an event happens for the random fraction draw / 2^56. */
static bool happens(const lane_build *build, double p, uint64_t draw) {
    const uint64_t word = (draw >> 24) << (build->bits - 32);
    return build->chance(p, word, (draw & 0xFFFFFF) << (build->bits - 24));
}

START_TEST(a_chance_turns_at_its_probability) {
    const lane_build *build = tested_build(_i);
    const double probabilities[] = {0, 1e-16, 1e-10, 0x1p-32, 1e-5, 0.3, 0.5, 1 - 1e-10, 1};
    const uint64_t end = UINT64_C(1) << 56;
    for (int i = 0; i < SB_COUNT(probabilities); i++) {
        const double p = probabilities[i];
        const uint64_t below = (uint64_t)floor(p * 0x1p56), above = (uint64_t)ceil(p * 0x1p56);
        for (uint64_t away = 1; away <= end; away *= 2) {
            ck_assert_msg(away > below || happens(build, p, below - away), "p = %g", p);
            ck_assert_msg(above + away > end || !happens(build, p, above + away - 1), "p = %g", p);
        }
    }
}
END_TEST

TEST_SUITE(lane_variates) {
    tcase_add_loop_test(tests, philox_gives_the_known_answers, 0, TESTED_BUILDS);
    tcase_add_loop_test(tests, philox_equals_random123, 0, TESTED_BUILDS);
    tcase_add_loop_test(tests, normal_pairs_are_box_and_mullers, 0, TESTED_BUILDS);
    tcase_add_loop_test(tests, normals_reach_far_into_both_tails, 0, TESTED_BUILDS);
    tcase_add_loop_test(tests, a_chance_turns_at_its_probability, 0, TESTED_BUILDS);
}
