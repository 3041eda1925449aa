/* A parameter's value counts, not whether it comes as a scalar or a tensor, nor in which dtype. */
#include <math.h>
#include <samebits/example.h>

#include "harness.h"

/* A tensor on the test's target, or NULL where the type does not hold all the values. */
static tensor *exactly_in(sb_type type, shape of, const double *values) {
    for (int64_t i = 0; i < count_of(of); i++) {
        if (decode_element(type, encode_element(type, values[i])) != values[i]) {
            return NULL;
        }
    }
    return tensor_of_doubles(type, of, values);
}

/* An output of a type of its own may take that of an argument. Its integers keep their low bits. */
static test_case in_types_of(test_case wanted, const request *placed) {
    const sb_op *op = wanted.from.op;
    for (int i = 0; op->outputs[i]; i++) {
        const tensor *old = wanted.expected.outputs[i];
        if (old && old->type == SB_INT64 && (op->outputs[i]->flags & SB_OUTPUT_TYPED)) {
            const tensor *made = prepare_call(&test_target, placed)->outputs[i];
            const int64_t *values = download(old);
            tensor *retyped = new_tensor(HOST, made ? made->type : old->type, old->shape);
            for (int64_t at = 0; at < old->count; at++) {
                store_element(retyped->type, retyped->dl.data, at, (uint64_t)values[at]);
            }
            wanted.expected.outputs[i] = retyped;
        }
    }
    return wanted;
}

static void try_each_dtype(const test_case *wanted, int param, shape of, const double *values) {
    const bool integral = wanted->from.op->params[param]->precision == SB_PRECISION_INT64;
    const uint32_t listed = wanted->from.op->params[param]->types;
    const size_t mark = scratch_mark();
    request placed = on_target(wanted);
    for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
        const bool allowed = (!integral || sb_type_in(type, SB_INTEGER_TYPES)) &&
                             (!listed || sb_type_in(type, listed));
        const tensor *given = allowed && sampled() ? exactly_in(type, of, values) : NULL;
        if (given) {
            placed.args[param].value = VALUE(given);
            const test_case retyped = in_types_of(*wanted, &placed);
            expect_from(&retyped, &placed, "%s as %s of rank %d", placed.args[param].name,
                        sb_describe_type(type)->name, of.rank);
        }
    }
    release_scratch(mark);
}

static void try_as_tensors(test_case scalar, int param, double value) {
    const bool integral = scalar.from.op->params[param]->precision == SB_PRECISION_INT64;
    scalar.asked.args[param].value = integral ? VALUE((int64_t)value) : VALUE(value);
    run_reference(&scalar);
    const bool per_row = !scalar.from.op->params[param]->axes;
    const shape whole = per_row ? scalar.from.space : shape_of(&scalar.from);
    const shape of = random_below(2) ? whole : RANK_0;
    double *values = scratch((size_t)count_of(of) * sizeof *values);
    for (int64_t i = 0; i < count_of(of); i++) {
        values[i] = value;
    }
    try_each_dtype(&scalar, param, of, values);
}

static bool has_parameters(const sb_op *op) {
    return find_role(op, SB_ROLE_PARAMETER) >= 0 || find_role(op, SB_ROLE_WEIGHTS) >= 0;
}

OP_CHECK(scalars_against_tensors, has_parameters) {
    for (uint32_t set = 1; set <= 2; set++) {
        recipe from = random_recipe(op, type, SHAPE(3, 7), 5);
        from.set = set;
        from.tensors = 0;
        const test_case scalars = new_case(from);
        for (int i = 0; op->params[i]; i++) {
            const sb_param *param = op->params[i];
            if (!is_numeric(param) || !scalars.asked.args[i].name || tensor_argument(&scalars, i)) {
                continue;
            }
            /* One that float64 alone holds, and one that integer types hold too. */
            const double low = sb_example_of(param).low, high = sb_example_of(param).high;
            const double third = low + (high - low) / 3.1;
            try_as_tensors(scalars, i, param->precision == SB_PRECISION_INT64 ? low : third);
            try_as_tensors(scalars, i, floor(high) >= low ? floor(high) : high);
        }
    }
}

OP_CHECK(argument_dtypes, has_parameters) {
    for (uint32_t set = 1; set <= 2; set++) {
        recipe from = tensor_recipe(op, type, SHAPE(2, 19), 16);
        from.set = set;
        const test_case solved = solved_case(from);
        for (int i = 0; op->params[i]; i++) {
            const tensor *given = tensor_argument(&solved, i);
            if (given && !is_copied(op->params[i])) {
                try_each_dtype(&solved, i, given->shape, download_doubles(given));
            }
        }
    }
}
