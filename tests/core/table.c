/* The op table and the function table. */
#include <samebits/descriptor.h>

#include "core.h"

START_TEST(finds_each_op_that_it_lists) {
    const sb_op *found = NULL;
    for (int i = 0; i < count_ops(); i++) {
        const sb_op *listed = sb_get_op(test_target.context, (size_t)i);
        ck_assert_int_eq(sb_find_op(test_target.context, listed->name, listed->version, &found),
                         SB_OK);
        ck_assert_ptr_eq(found, listed);
    }
    assert_error(sb_find_op(test_target.context, "normal", 99, &found), SB_NOT_FOUND,
                 "no op \"normal\" has version 99");
    ck_assert_ptr_null(found);
}
END_TEST

START_TEST(a_new_version_is_the_default_only_if_it_says_so) {
    target own = {"", new_context(), test_target.device};
    const sb_op *old = NULL, *found = NULL;
    ck_assert_int_eq(sb_find_op(own.context, "normal", 1, &old), SB_OK);
    sb_op next = *old;
    assert_error(sb_register_op(own.context, &next), SB_BAD_VALUE,
                 "version 1 is registered already");
    next.version = 99;
    ck_assert_int_eq(sb_register_op(own.context, &next), SB_OK);
    ck_assert(sb_find_op(own.context, "normal", 0, &found) == SB_OK && found == old);
    assert_error(run_request(&own, &(request){"normal", .version = 99}).code, SB_NOT_FOUND,
                 "normal: no 32-bit kernel is loaded");
    sb_op preferred = *old;
    preferred.version = 7;
    preferred.flags |= SB_OP_DEFAULT;
    ck_assert_int_eq(sb_register_op(own.context, &preferred), SB_OK);
    ck_assert(sb_find_op(own.context, "normal", 0, &found) == SB_OK && found == &preferred);
    close_target(&own);
}
END_TEST

START_TEST(refuses_bad_descriptors) {
    sb_context *context = test_target.context;
    const int before = count_ops();
    const sb_param *const scale = SB_PARAM("scale", "A scale.");
    sb_op op = {sizeof op,    "Not a name",     1,
                "A summary.", SB_FLOAT_SAMPLER, .params = SB_PARAMS(scale, scale)};
    assert_error(sb_register_op(context, &op), SB_BAD_VALUE, "a lower-case identifier");
    op.name = "mine";
    assert_error(sb_register_op(context, &op), SB_BAD_VALUE,
                 "parameter 1 has the name of an earlier");
    op.params = SB_PARAMS(SB_PARAM("mode", "A mode.", SB_ROLE_CHOICE));
    assert_error(sb_register_op(context, &op), SB_BAD_VALUE, "mine: parameter 0 lists no choices");
    op.params = SB_PARAMS(SB_PARAM("n", "A count.", .axes = "classes"));
    assert_error(sb_register_op(context, &op), SB_BAD_VALUE, "needs SB_OP_JOINT");
    op.params = SB_PARAMS(scale);
    op.flags |= SB_OP_JOINT;
    assert_error(sb_register_op(context, &op), SB_BAD_VALUE, "with SB_OP_CHAINED");
    op.flags = SB_OP_KEYED;
    op.outputs = SB_OUTPUTS(SB_OUTPUT("out", "classes"));
    assert_error(sb_register_op(context, &op), SB_BAD_VALUE, "outputs that its form can fill");
    ck_assert_int_eq(count_ops(), before);
}
END_TEST

START_TEST(the_function_table_is_whole) {
    const sb_api *api = sb_get_api(SB_API_VERSION);
    ck_assert_uint_eq(api->struct_size, sizeof *api);
    for (size_t at = offsetof(sb_api, version); at < sizeof *api; at += sizeof api->version) {
        ck_assert_mem_ne((const char *)api + at, &(void *){NULL}, sizeof api->version);
    }
    ck_assert_str_eq(api->version(), PACKAGE_VERSION);
    ck_assert_ptr_null(sb_get_api(SB_API_VERSION + 1));
}
END_TEST

static void assert_key(sb_key key, const tensor *keys, int64_t index) {
    ck_assert_mem_eq(key.words, (const sb_key *)download(keys) + index, sizeof key);
}

START_TEST(key_functions_agree_with_the_ops) {
    const sb_key key = sb_make_key(UINT64_MAX - 5, 77);
    assert_key(sb_key_split(key, 2), RUN("split", {ARG("n", 3)}, .key = key), 2);
    assert_key(sb_key_fold_in(key, UINT64_MAX), RUN("fold_in", {ARG("data", -1)}, .key = key), 0);
    assert_key(sb_key_fold_in_text(key, "layer", 5),
               RUN("fold_in", {ARG("data", "layer")}, .key = key), 0);
}
END_TEST

TEST_SUITE(table) {
    tcase_add_test(tests, finds_each_op_that_it_lists);
    tcase_add_test(tests, a_new_version_is_the_default_only_if_it_says_so);
    tcase_add_test(tests, refuses_bad_descriptors);
    tcase_add_test(tests, the_function_table_is_whole);
    tcase_add_test(tests, key_functions_agree_with_the_ops);
}
