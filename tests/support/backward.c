#include <stdio.h>

#include "support.h"

/* The arguments that another op has too. */
static request with_arguments_of(const request *from, const char *name) {
    const sb_op *op = NULL;
    ck_assert_int_eq(sb_find_op(test_target.context, name, 1, &op), SB_OK);
    request made = {op->name, .output_layout = from->output_layout};
    for (int i = 0, count = 0; i < SB_MAX_PARAMS; i++) {
        if (sb_param_index(op, from->args[i].name) >= 0) {
            made.args[count++] = from->args[i];
        }
    }
    return made;
}

static void add_argument(request *to, const char *name, const tensor *value) {
    argument *place = to->args;
    while (place->name) {
        place++;
    }
    *place = (argument)ARG(name, value);
}

outcome run_with_backward(const request *fused) {
    const outcome expected = run_accepted(fused);
    if (!expected.outputs[1]) {
        return expected;
    }
    request forward = *fused;
    forward.saves = true;
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        if (forward.args[i].name && strcmp(forward.args[i].name, "grad") == 0) {
            forward.args[i].value = VALUE(0);
        }
    }
    const outcome saved = run_accepted(&forward);
    assert_same_bits(saved.outputs[0], expected.outputs[0]);

    char name[64];
    const sb_op *loss = NULL;
    ck_assert_int_eq(sb_find_op(test_target.context, fused->op, 1, &loss), SB_OK);
    (void)snprintf(name, sizeof name, "%s_backward", loss->name);
    request backward = with_arguments_of(fused, name);
    backward.dtype = DTYPE(expected.outputs[1]->type);
    for (int i = 2; loss->outputs[i]; i++) {
        add_argument(&backward, loss->outputs[i]->name, saved.outputs[i]);
    }
    assert_same_bits(run_accepted(&backward).outputs[0], expected.outputs[1]);
    return expected;
}
