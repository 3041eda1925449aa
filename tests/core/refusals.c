/* A bad shape, dtype, device or scalar gets a code and a message, and nothing is written. */
#include <math.h>

#include "core.h"

static void assert_refused(prepared_call *prepared, sb_code code, const char *words) {
    assert_error(sb_run(test_target.context, prepared->op, &prepared->call), code, words);
    assert_error(run_prepared(&test_target, prepared).code, code, words);
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        if (prepared->outputs[i]) {
            assert_untouched(prepared->outputs[i]);
        }
    }
    ck_assert(!prepared->status || download_doubles(prepared->status)[0] == 0);
    assert_usable(test_target.context);
}

#define BAD_VALUE(words, ...) assert_refused(PREPARE(__VA_ARGS__), SB_BAD_VALUE, words)
#define BAD_TYPE(words, ...) assert_refused(PREPARE(__VA_ARGS__), SB_BAD_TYPE, words)
#define FLOATS(...) blank(SB_FLOAT32, SHAPE(__VA_ARGS__))
#define OUT(...) .outputs = {FLOATS(__VA_ARGS__)}
#define BINS ARG("low", 0.0), ARG("high", 1.0)

START_TEST(scalars_outside_their_domain) {
    BAD_VALUE("normal: std is -1; needs a finite number >= 0", "normal", {ARG("std", -1.0)},
              OUT(4));
    BAD_VALUE("normal: mean is nan; needs a finite", "normal", {ARG("mean", (double)NAN)}, OUT(4));
    BAD_VALUE("mean is 1e+300; needs a finite number once it is rounded to float32", "normal",
              {ARG("mean", 1e300)}, OUT(4));
    BAD_VALUE("dropout: p is 1.5; needs a probability", "dropout",
              {ARG("x", FLOATS(4)), ARG("p", 1.5)});
    BAD_VALUE("std is -1", "normal", {ARG("std", -1), ARG("mean", FLOATS(4))});
    BAD_VALUE("std is -1", "normal", {ARG("std", -1)}, OUT(0));
    BAD_VALUE("dropout: scale is 2; needs true or false", "dropout",
              {ARG("x", FLOATS(4)), ARG("p", 0.5), ARG("scale", 2)}, OUT(4));
    BAD_VALUE("split: n is -1; needs an integer from 0", "split", {ARG("n", -1)});
    BAD_VALUE("transform is \"%s%n\"; needs one of \"none\", \"symlog\"", "hl_gauss_mean",
              {ARG("logits", FLOATS(2, 3)), BINS, ARG("transform", "%s%n")}, OUT(2));
}
END_TEST

START_TEST(scalars_that_do_not_go_together) {
    BAD_VALUE("uniform: low is 2, high is 1, dtype is float32; needs low < high", "uniform",
              {ARG("low", 2.0)}, OUT(4));
    BAD_VALUE("dtype is bfloat16; needs low < high, with a finite value of the dtype", "uniform",
              {ARG("low", 1.001), ARG("high", 1.002)}, .outputs = {blank(SB_BFLOAT16, SHAPE(4))});
    BAD_VALUE("needs low <= high", "truncated_normal", {ARG("low", 2), ARG("high", 1)}, OUT(4));
    BAD_VALUE("needs either support, or low and high", "hl_gauss_mean",
              {ARG("logits", FLOATS(2, 3))}, OUT(2));
}
END_TEST

START_TEST(kinds_of_argument) {
    BAD_TYPE("dropout: p is missing", "dropout", {ARG("x", FLOATS(4))}, OUT(4));
    BAD_TYPE("x is a scalar; needs a tensor", "dropout", {ARG("x", 1.0), ARG("p", 0.5)}, OUT(4));
    BAD_TYPE("normal: std is \"wide\"; needs a number", "normal", {ARG("std", "wide")}, OUT(4));
    BAD_TYPE("fold_in: data is 1.5; needs an integer", "fold_in", {ARG("data", 1.5)});
    BAD_TYPE("std is NULL; needs a tensor", "normal", {ARG("std", sb_tensor_value(NULL))}, OUT(4));
    BAD_TYPE("hl_gauss_mean: got a key; takes none", "hl_gauss_mean",
             {ARG("logits", FLOATS(2, 3)), BINS}, .keys = blank(SB_UINT32, SHAPE(4)), OUT(2));
    BAD_TYPE("the output grad_out is given, but its flag is off", "hl_gauss_loss",
             {ARG("logits", FLOATS(2, 3)), ARG("targets", 0.5), BINS},
             .outputs = {NULL, FLOATS(2, 3)});
    prepared_call *call = PREPARE("normal", OUT(4));
    call->call.output_count = 0;
    assert_refused(call, SB_BAD_TYPE, "normal: the output out is missing");
    call->call.arg_count = 3;
    assert_refused(call, SB_BAD_TYPE, "normal: got 3 arguments and 0 outputs; takes 2 and 1");
}
END_TEST

START_TEST(dtypes) {
    BAD_TYPE("normal: out is int32; needs one of float16, bfloat16, float32, float64", "normal",
             .outputs = {blank(SB_INT32, SHAPE(4))});
    BAD_TYPE("out is float32; needs float64", "normal", .dtype = DTYPE(SB_FLOAT64), OUT(4));
    BAD_TYPE("key is float32; needs uint32 or int32", "normal", .keys = FLOATS(4), OUT(4));
    BAD_TYPE("data is float32; needs an integer dtype", "fold_in", {ARG("data", FLOATS(4))});
    tensor *vectors = FLOATS(4);
    vectors->dl.dtype.lanes = 4;
    BAD_TYPE("std has DLPack dtype code 2, 32 bits, 4 lanes", "normal", {ARG("std", vectors)},
             OUT(4));
    prepared_call *call = PREPARE("normal", OUT(4));
    call->call.status = &blank(SB_INT32, SHAPE(2))->dl;
    assert_refused(call, SB_BAD_TYPE, "normal: status is int32; needs int64");
}
END_TEST

START_TEST(shapes) {
    BAD_VALUE("normal: std has shape [3]; needs one that broadcasts to [2, 4]", "normal",
              {ARG("std", FLOATS(3))}, OUT(2, 4));
    BAD_VALUE("out has shape [3]; needs [2]", "hl_gauss_mean", {ARG("logits", FLOATS(2, 3)), BINS},
              OUT(3));
    BAD_VALUE("logits makes 0 bins; needs 1 to 2^24", "hl_gauss_mean",
              {ARG("logits", FLOATS(2, 0)), BINS}, OUT(2));
    BAD_VALUE("support makes 4 bins, but logits makes 3", "hl_gauss_mean",
              {ARG("logits", FLOATS(2, 3)), ARG("support", FLOATS(5))}, OUT(2));
    BAD_VALUE("key has shape [3]; needs [..., 4]", "normal", .keys = blank(SB_UINT32, SHAPE(3)),
              OUT(4));
    BAD_VALUE("key has shape [3, 4]; needs batch axes", "normal",
              .keys = blank(SB_UINT32, SHAPE(3, 4)), OUT(2, 3));
    prepared_call *call = PREPARE("normal", OUT(4));
    call->call.status = &blank(SB_INT64, SHAPE(1))->dl;
    assert_refused(call, SB_BAD_VALUE, "normal: status has shape [1]; needs [2]");
}
END_TEST

START_TEST(sizes_past_the_limits) {
    tensor *out = FLOATS(2, 2);
    out->shape.extents[0] = -1;
    BAD_VALUE("out has rank 2 and shape [-1, 2]; needs extents that are not negative", "normal",
              .outputs = {out});
    out->shape.extents[0] = SB_MAX_ELEMENTS / 2 + 1;
    BAD_VALUE("needs at most 2^48 elements", "normal", .outputs = {out});
    out->shape.extents[0] = out->shape.extents[1] = INT64_C(1) << 32;
    BAD_VALUE("needs at most 2^48 elements", "normal", .outputs = {out});
    out->shape = SHAPE(2, 2);
    out->strides[0] = INT64_MIN;
    BAD_VALUE("needs strides that span less than 2^56 bytes", "normal", .outputs = {out});
    out->dl.ndim = SB_MAX_RANK + 1;
    BAD_VALUE("out has rank 33", "normal", .outputs = {out});
    BAD_VALUE("bins makes 16777217 bins; needs 1 to 2^24", "hl_gauss_probs",
              {ARG("values", 0.5), BINS, ARG("bins", SB_MAX_BINS + 1)}, OUT(4));
}
END_TEST

START_TEST(regions) {
    int64_t full = 10, origin = 7, step = 1;
    const sb_region region = {sizeof region, 1, &full, &origin, .step = &step};
    BAD_VALUE("normal: along axis 0 the part takes 4 from 7 in steps of 1; needs to lie inside the "
              "shape [10]",
              "normal", .region = &region, OUT(4));
    BAD_VALUE("needs the rank of the full tensor", "normal", .region = &region, OUT(1, 1));
    BAD_TYPE("hl_gauss_mean: takes no shape", "hl_gauss_mean", {ARG("logits", FLOATS(2, 3)), BINS},
             .region = &region, OUT(2));
    const sb_region shifted = {sizeof shifted, 1, &full, .shift = &blank(SB_INT64, SHAPE(2))->dl};
    BAD_VALUE("origin has shape [2]; needs one offset for each axis", "normal", .region = &shifted,
              OUT(4));
    const int64_t leaving[] = {-3, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT(leaving); i++) {
        step = leaving[i];
        BAD_VALUE("needs to lie inside", "normal", .region = &region, OUT(4));
    }
    step = 0;
    BAD_VALUE("step along axis 0 is 0", "normal", .region = &region, OUT(4));
    full = SB_MAX_ELEMENTS + 1;
    BAD_VALUE("needs at most 2^48 elements", "normal", .region = &region, OUT(4));
}
END_TEST

START_TEST(memory_that_cannot_be_written) {
    prepared_call *call = PREPARE("normal", OUT(4));
    call->output_values[0].flags = SB_READ_ONLY;
    assert_refused(call, SB_BAD_VALUE, "normal: out is read-only; needs to be writable");
    tensor *out = FLOATS(4);
    out->dl.byte_offset = 2;
    BAD_VALUE("normal: out is misaligned", "normal", .outputs = {out});
    out->dl.data = NULL;
    BAD_VALUE("normal: out has NULL data", "normal", .outputs = {out});
    BAD_VALUE("normal: out overlaps itself", "normal",
              .outputs = {broadcast_tensor(FLOATS(4), SHAPE(2, 4))});
    const tensor *both = FLOATS(5);
    BAD_VALUE("dropout: out overlaps x", "dropout",
              {ARG("x", slice_tensor(both, (int64_t[]){0}, SHAPE(4), NULL)), ARG("p", 0.5)},
              .outputs = {slice_tensor(both, (int64_t[]){1}, SHAPE(4), NULL)});
    tensor *key = blank(SB_UINT32, SHAPE(4));
    BAD_VALUE("bits: out overlaps key", "bits", .keys = key, .outputs = {key});
}
END_TEST

START_TEST(devices) {
    tensor *elsewhere = FLOATS(4);
    elsewhere->dl.device = (DLDevice){kDLCUDA, 7};
    BAD_VALUE("normal: std is on cuda:7 and out on c", "normal", {ARG("std", elsewhere)}, OUT(4));
    elsewhere->dl.device = (DLDevice){kDLVulkan, 0};
    assert_refused(PREPARE("normal", .outputs = {elsewhere}, .without_status = true), SB_NOT_FOUND,
                   "normal: no backend is loaded for DLPack device type 7");
}
END_TEST

START_TEST(null_and_unsized_structs) {
    sb_context *context = test_target.context;
    prepared_call *normal = PREPARE("normal", OUT(4));
    const sb_op *op = NULL;
    assert_error(sb_context_create(NULL), SB_BAD_VALUE, "context is NULL");
    assert_error(sb_run(NULL, normal->op, &normal->call), SB_BAD_VALUE, "context is NULL");
    assert_error(sb_run(context, NULL, &normal->call), SB_BAD_VALUE, "op is NULL");
    assert_error(sb_run(context, normal->op, NULL), SB_BAD_VALUE, "the call is NULL");
    assert_error(sb_plan_run(NULL, &normal->call), SB_BAD_VALUE, "plan is NULL");
    assert_error(sb_load_plugin(context, NULL), SB_BAD_VALUE, "path is NULL");
    assert_error(sb_find_op(context, NULL, 1, &op), SB_BAD_VALUE, "is NULL");
    assert_error(sb_get_backend(context, 0, &(sb_backend_info){0}), SB_BAD_VALUE, "struct_size");
    assert_error(sb_get_backend(context, 99, &(sb_backend_info){sizeof(sb_backend_info)}),
                 SB_NOT_FOUND, "no backend number 99");
    assert_error(sb_infer(normal->op, &normal->call, 0, NULL), SB_BAD_VALUE, "spec is NULL");
    assert_error(sb_plan_create(context, normal->op, &normal->call, NULL), SB_BAD_VALUE,
                 "plan is NULL");
    assert_error(sb_set_threads(NULL, 1), SB_BAD_VALUE, "context is NULL");
    assert_error(sb_set_parallel_for(NULL, NULL, NULL), SB_BAD_VALUE, "context is NULL");
    assert_error(sb_set_isa(NULL, NULL), SB_BAD_VALUE, "context is NULL");
    assert_error(sb_register_op(NULL, normal->op), SB_BAD_VALUE, "context is NULL");
    sb_plan_destroy(NULL);
    sb_context_destroy(NULL);
    normal->call.struct_size = 0;
    assert_refused(normal, SB_BAD_VALUE, "lacks struct_size");
}
END_TEST

START_TEST(what_only_a_later_header_has) {
    prepared_call *normal = PREPARE("normal", OUT(4));
    struct {
        sb_call call;
        int64_t later;
    } grown = {normal->call, 1};
    grown.call.struct_size = sizeof grown;
    assert_error(sb_run(test_target.context, normal->op, &grown.call), SB_BAD_VALUE,
                 "sets a field that is newer than this library");
    normal->output_values[0].flags = 1U << 31;
    assert_refused(normal, SB_BAD_VALUE, "normal: out has a flag that this library does not know");
    normal->output_values[0].flags = 0;
    grown.later = 0;
    ck_assert_int_eq(sb_run(test_target.context, normal->op, &grown.call), SB_OK);
}
END_TEST

TEST_SUITE(refusals) {
    tcase_add_test(tests, scalars_outside_their_domain);
    tcase_add_test(tests, scalars_that_do_not_go_together);
    tcase_add_test(tests, kinds_of_argument);
    tcase_add_test(tests, dtypes);
    tcase_add_test(tests, shapes);
    tcase_add_test(tests, sizes_past_the_limits);
    tcase_add_test(tests, regions);
    tcase_add_test(tests, memory_that_cannot_be_written);
    tcase_add_test(tests, devices);
    tcase_add_test(tests, null_and_unsized_structs);
    tcase_add_test(tests, what_only_a_later_header_has);
}
