/* Makes cases, and finds what they must give. */
#include "command/calls/memory.h"
#include "harness.h"

bool makes_elements(const sb_op *op) {
    return op->form == SB_FORM_ELEMENTS;
}

bool works_on_rows(const sb_op *op) {
    return op->form == SB_FORM_ROWS;
}

bool has_rows(const sb_op *op) {
    return works_on_rows(op) || is_joint(op) || op->form == SB_FORM_SHAPED;
}

bool judges_inputs(const sb_op *op) {
    return op->form != SB_FORM_ELEMENTS && op->form != SB_FORM_KEYS;
}

int find_role(const sb_op *op, sb_role role) {
    for (int i = 0; op->params[i]; i++) {
        if (op->params[i]->role == role) {
            return i;
        }
    }
    return -1;
}

recipe random_recipe(const sb_op *op, sb_type type, shape space, int64_t columns) {
    recipe from = recipe_of(op, type, (uint32_t)random_below(variant_count(op)), space, columns);
    from.tensors &= (uint32_t)random_below(1 << SB_MAX_PARAMS);
    from.seed = (uint64_t)random_below(1000000);
    return from;
}

recipe tensor_recipe(const sb_op *op, sb_type type, shape space, int64_t columns) {
    recipe from = random_recipe(op, type, space, columns);
    from.tensors = UINT32_MAX;
    return from;
}

test_case new_case(recipe from) {
    return (test_case){from, make_example(&from)};
}

void set_option(test_case *changed, sb_role role, int64_t option) {
    const int param = find_role(changed->from.op, role);
    if (param >= 0) {
        changed->asked.args[param].value = VALUE(option);
    }
}

void run_reference(test_case *run) {
    prepared_call *prepared = prepare_call(&reference, &run->asked);
    /* With a poison of its own, an element that no build writes shows as a difference. */
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        const tensor *output = prepared->outputs[i];
        if (output) {
            device_fill(HOST, output->storage, POISON ^ 0xFF, output->storage_size);
        }
    }
    run->expected = run_prepared(&reference, prepared);
    ck_assert_msg(run->expected.code == SB_OK, "the scalar build refuses: %s", sb_last_error());
}

test_case solved_case(recipe from) {
    test_case solved = new_case(from);
    run_reference(&solved);
    ck_assert_msg(solved.expected.bad_count == 0, "%s flags values in its examples' ranges",
                  from.op->name);
    return solved;
}

tensor *tensor_argument(const test_case *of, int param) {
    return param < 0 ? NULL : tensor_in(of->asked.args[param].value);
}

request on_target(const test_case *moved) {
    return move_request(LAYOUT_DENSE, test_target.device, &moved->asked);
}
