/* Plugins that load, and the real cause for those that do not. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core.h"

static void assert_not_loaded(const char *path, const char *cause) {
    const int before = count_ops();
    const sb_code code = sb_load_plugin(test_target.context, path);
    assert_error(code, SB_PLUGIN_ERROR, path);
    assert_error(code, SB_PLUGIN_ERROR, cause);
    ck_assert_int_eq(count_ops(), before);
    assert_usable(test_target.context);
}

static const struct {
    const char *file, *cause;
} faulty[] = {
    {"absent.so", "No such file"},
    {".", "it is not a regular file"},
    {"foreign.so", "it lacks sb_plugin_entry"},
    {"too_new.so", "it is too new: its plugin ABI is 3 and ours is 2"},
    {"refuses.so", "its hardware is unplugged"},
    {"unresolved.so", "function_of_an_absent_library"},
    {"mismatched.so", "normal: its kernel and its descriptor disagree on SB_OP_BAD_RESULTS"},
    {"short_backend.so", "the backend lacks its size"},
    {"clashes.so", "normal: version 1 is registered already"}};

START_TEST(names_the_cause_and_adds_nothing) {
    assert_not_loaded(path_of_fixture(faulty[_i].file), faulty[_i].cause);
}
END_TEST

START_TEST(survives_truncated_files) {
    static const size_t lengths[] = {0, 10, 100, 5000};
    char start[5000], path[] = "/tmp/samebits-XXXXXX.so";
    FILE *whole = fopen(path_of_fixture("ops.so"), "rb");
    ck_assert(whole && fread(start, sizeof start, 1, whole) == 1 && fclose(whole) == 0);
    const int file = mkstemps(path, 3);
    for (size_t i = 0; i < COUNT(lengths); i++) {
        ck_assert_int_eq(pwrite(file, start, lengths[i], 0), lengths[i]);
        assert_not_loaded(path, lengths[i] < 64 ? "not a shared library" : "the file is truncated");
    }
    ck_assert(close(file) == 0 && unlink(path) == 0);
}
END_TEST

START_TEST(runs_an_op_from_outside_the_tree) {
    target own = {"", new_context(), HOST};
    ck_assert_int_eq(sb_load_plugin(own.context, path_of_fixture("ops.so")), SB_OK);
    assert_error(sb_load_plugin(own.context, path_of_fixture("ops.so")), SB_PLUGIN_ERROR,
                 "it is loaded already");
    tensor *x = new_tensor(HOST, SB_FLOAT64, SHAPE(3));
    upload_doubles(x, (double[]){10, 20, 30});
    const outcome result =
        run_request(&own, &(request){"jitter", {ARG("x", x), ARG("width", 0.5)}});
    ck_assert_int_eq(result.code, SB_OK);
    for (int i = 0; i < 3; i++) {
        ck_assert_double_eq_tol(download_doubles(result.outputs[0])[i], 10.25 + 10 * i, 0.25);
    }
    assert_error(run_request(&own, &(request){"jitter", {ARG("x", x), ARG("width", -1)}}).code,
                 SB_BAD_VALUE, "jitter: width is -1; needs");
    const sb_op *elsewhere = NULL;
    ck_assert_int_eq(sb_find_op(test_target.context, "jitter", 1, &elsewhere), SB_NOT_FOUND);
    close_target(&own);
}
END_TEST

/* The second version takes what the first adds. */
START_TEST(each_version_has_its_own_kernel) {
    target own = {"", new_context(), HOST};
    ck_assert_int_eq(sb_load_plugin(own.context, path_of_fixture("ops.so")), SB_OK);
    tensor *x = new_tensor(HOST, SB_FLOAT64, SHAPE(1));
    upload_doubles(x, (double[]){0});
    double drawn[3];
    for (uint32_t version = 0; version < COUNT(drawn); version++) {
        const outcome result = run_request(&own, &(request){"jitter", {ARG("x", x)}, version});
        ck_assert_int_eq(result.code, SB_OK);
        drawn[version] = download_doubles(result.outputs[0])[0];
    }
    ck_assert(drawn[1] > 0 && drawn[0] == drawn[1] && drawn[2] == -drawn[1]);
    close_target(&own);
}
END_TEST

TEST_SUITE(plugins) {
    tcase_add_loop_test(tests, names_the_cause_and_adds_nothing, 0, COUNT(faulty));
    tcase_add_test(tests, survives_truncated_files);
    tcase_add_test(tests, runs_an_op_from_outside_the_tree);
    tcase_add_test(tests, each_version_has_its_own_kernel);
}
