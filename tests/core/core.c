#include "core.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "command/calls/memory.h"

tensor *blank(sb_type type, shape of) {
    return new_tensor(test_target.device, type, of);
}

tensor *alias(const tensor *original) {
    return slice_tensor(original, (int64_t[SB_MAX_RANK]){0}, original->shape, NULL);
}

void assert_error(sb_code code, sb_code expected, const char *words) {
    ck_assert_msg(code != SB_OK, "accepted; expected: %s", words);
    ck_assert_msg(code == expected && strstr(sb_last_error(), words),
                  "got code %d and \"%s\"; expected code %d and \"%s\"", code, sb_last_error(),
                  expected, words);
}

void assert_untouched(const tensor *checked) {
    char *bytes = scratch(checked->storage_size);
    device_read(test_target.device, bytes, checked->storage, checked->storage_size);
    for (size_t i = 0; i < checked->storage_size; i++) {
        if (bytes[i] != (char)POISON) {
            ck_abort_msg("a refused call wrote to byte %zu", i);
        }
    }
}

void assert_usable(sb_context *context) {
    static const uint32_t after_curand_init[] = {1713891541, 3781805453, 3159862348, 2600524760};
    const outcome result = run_request(&(target){"", context, test_target.device},
                                       &(request){"bits", .shape = SHAPE(4)});
    ck_assert_msg(result.code == SB_OK, "%s", sb_last_error());
    ck_assert_mem_eq(download(result.outputs[0]), after_curand_init, sizeof after_curand_init);
}

sb_plan *plan_of(prepared_call *prepared) {
    sb_plan *plan = NULL;
    ck_assert_msg(plan_call(&test_target, prepared, &plan) == SB_OK, "%s", sb_last_error());
    return plan;
}

void assert_same_outputs(const prepared_call *got, const outcome *expected) {
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        assert_same_bits(got->outputs[i], expected->outputs[i]);
    }
}

int count_ops(void) {
    int count = 0;
    while (sb_get_op(test_target.context, (size_t)count)) {
        count++;
    }
    return count;
}

request full_example(int op_index, int64_t size) {
    enum { COLUMNS = 20 };
    const sb_op *op = sb_get_op(test_target.context, (size_t)op_index);
    const shape space = SHAPE(op->form == SB_FORM_ELEMENTS ? size : size / COLUMNS);
    const recipe from = recipe_of(op, op->default_type, variant_count(op) - 1, space, COLUMNS);
    const request example = make_example(&from);
    return move_request(LAYOUT_DENSE, test_target.device, &example);
}

bool has_derivative(const sb_op *op) {
    bool found = false;
    for (int i = 0; op->params[i]; i++) {
        found |= op->params[i]->backward != NULL;
    }
    return found;
}

prepared_call *differentiable_example(int op_index) {
    const sb_op *op = sb_get_op(test_target.context, (size_t)op_index);
    if (!has_derivative(op)) {
        return NULL;
    }
    const sb_type type = op->default_type == SB_BFLOAT16 ? SB_BFLOAT16 : SB_FLOAT32;
    const recipe from = recipe_of(op, type, 3, SHAPE(3), 5);
    const request example = make_example(&from);
    request placed = move_request(LAYOUT_DENSE, test_target.device, &example);
    placed.saves = true;
    return prepare_call(&test_target, &placed);
}

char *path_of_fixture(const char *name) {
    char program[PATH_MAX], *path = scratch(2 * sizeof program);
    ck_assert_ptr_nonnull(realpath("/proc/self/exe", program));
    *strrchr(program, '/') = '\0';
    (void)snprintf(path, 2 * sizeof program, "%s/fixtures/%s", program, name);
    return path;
}
