/* The environment variables, and the functions that override them. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core.h"

static sb_code create_with(const char *name, const char *value, sb_context **context) {
    ck_assert_int_eq(setenv(name, value, 1), 0);
    const sb_code code = sb_context_create(context);
    ck_assert_int_eq(unsetenv(name), 0);
    ck_assert_int_eq(*context != NULL, code == SB_OK);
    return code;
}

static sb_backend_info backend_named(sb_context *context, const char *name) {
    sb_backend_info info;
    for (size_t i = 0; get_backend(context, i, &info); i++) {
        if (strcmp(info.name, name) == 0) {
            return info;
        }
    }
    ck_abort_msg("there is no backend %s", name);
}

START_TEST(instruction_set) {
    sb_context *context = NULL;
    assert_error(create_with("SAMEBITS_ISA", "mmx", &context), SB_BAD_VALUE,
                 "SAMEBITS_ISA: set_isa: isa is \"mmx\"; needs one that this CPU runs: scalar");
    ck_assert_int_eq(create_with("SAMEBITS_ISA", test_target.name, &context), SB_OK);
    assert_error(sb_set_isa(context, "mmx"), SB_BAD_VALUE, "isa is \"mmx\"");
    ck_assert_str_eq(backend_named(context, "cpu").isa, test_target.name);
    ck_assert_int_eq(sb_set_isa(context, NULL), SB_OK);
    ck_assert_int_eq(strcmp(backend_named(context, "cpu").isa, test_target.name) == 0,
                     on_fast_target());
    sb_context_destroy(context);
}
END_TEST

static void count_tasks(void *most, size_t count, sb_task *task, void *data) {
    *(size_t *)most = count;
    for (size_t i = 0; i < count; i++) {
        task(data, i);
    }
}

/* The thread count shows in how finely a large call is divided. */
static size_t tasks_with(const char *threads) {
    target own = {"", NULL, HOST};
    size_t tasks = 0;
    ck_assert_int_eq(create_with("SAMEBITS_THREADS", threads, &own.context), SB_OK);
    ck_assert_int_eq(sb_set_parallel_for(own.context, count_tasks, &tasks), SB_OK);
    run_request(&own, &(request){"bits", .dtype = DTYPE(SB_UINT8), .shape = SHAPE(1 << 23)});
    close_target(&own);
    return tasks;
}

START_TEST(thread_count) {
    static const char *const bad[] = {"many", "-1", "2x", "99999999999999999999"};
    sb_context *context = NULL;
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_error(create_with("SAMEBITS_THREADS", bad[i], &context), SB_BAD_VALUE, bad[i]);
    }
    assert_error(sb_set_threads(test_target.context, -1), SB_BAD_VALUE, "threads is -1; needs");
    ck_assert_uint_gt(tasks_with("4"), tasks_with("1"));
}
END_TEST

START_TEST(plugin_path) {
    char *path = NULL;
    sb_context *context = NULL;
    const sb_op *op = NULL;
    ck_assert_int_gt(asprintf(&path, ":%s::%s:%s", path_of_fixture("absent"), path_of_fixture(""),
                              path_of_fixture("")),
                     0);
    ck_assert_int_eq(create_with("SAMEBITS_PLUGIN_PATH", path, &context), SB_OK);
    free(path);
    ck_assert_int_eq(sb_find_op(context, "jitter", 1, &op), SB_OK);
    sb_backend_info info;
    for (size_t i = 0; get_backend(context, i, &info) && strcmp(info.name, "cpu") != 0; i++) {
        ck_assert_msg(strcmp(info.name, "ops") != 0, "a file did not hide the next of its name");
    }
    const sb_backend_info failed = backend_named(context, "too_new");
    ck_assert(!failed.available && strstr(failed.detail, "it is too new"));
    assert_usable(context);
    sb_context_destroy(context);
}
END_TEST

START_TEST(the_current_folder_is_never_searched) {
    sb_context *context = NULL;
    const sb_op *op = NULL;
    ck_assert_int_eq(chdir(path_of_fixture("")), 0);
    ck_assert_int_eq(create_with("SAMEBITS_PLUGIN_PATH", "::", &context), SB_OK);
    ck_assert_int_eq(sb_find_op(context, "jitter", 1, &op), SB_NOT_FOUND);
    sb_context_destroy(context);
}
END_TEST

TEST_SUITE(settings) {
    if (!on_gpu()) {
        tcase_add_test(tests, instruction_set);
        tcase_add_test(tests, thread_count);
        tcase_add_test(tests, plugin_path);
        tcase_add_test(tests, the_current_folder_is_never_searched);
    }
}
