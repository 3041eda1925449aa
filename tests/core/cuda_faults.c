/* A CUDA error names its cause, and the context works afterwards. */
#include <dlfcn.h>

#include "command/calls/memory.h"
#include "core.h"

static const char *why_no_device(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver) {
        return "normal: cuda:999 failed: no NVIDIA driver is installed";
    }
    dlclose(driver);
    return on_gpu() ? "normal: cuda:999 failed: invalid device ordinal" : "normal: cuda:999 failed";
}

START_TEST(a_gpu_that_is_not_there) {
    tensor *out = blank(SB_FLOAT32, SHAPE(4));
    out->dl.device = (DLDevice){kDLCUDA, 999};
    const sb_code code = TRY("normal", .outputs = {out}, .without_status = true).code;
    if (code == SB_NOT_FOUND) {
        assert_error(code, code, "normal: no backend is loaded for DLPack device type 2 (cuda)");
    } else {
        assert_error(code, SB_DEVICE_ERROR, why_no_device());
    }
    assert_usable(test_target.context);
}
END_TEST

/* While a blocking stream is being captured, work on the default stream is an error. That spoils
 * the capture, so that work on its own stream is another. */
START_TEST(a_stream_that_takes_no_work) {
    enum { BLOCKING = 0, RELAXED_MODE = 2 };
    const request example = full_example(_i, 2000);
    const outcome expected = run_accepted(&example);
    prepared_call *call = prepare_call(&test_target, &example);
    sb_plan *plan = plan_of(call);
    void *stream = NULL, *graph = NULL;
    CUDA_CALL("cuStreamCreate", (void **, unsigned), &stream, BLOCKING);
    CUDA_CALL("cuStreamBeginCapture_v2", (void *, int), stream, RELAXED_MODE);
    const sb_code beside = sb_plan_run(plan, &call->call);
    const bool is_named = strstr(sb_last_error(), "(cudaErrorStreamCaptureImplicit)");
    call->call.stream = stream;
    const sb_code inside = sb_plan_run(plan, &call->call);
    ((int (*)(void *, void **))cuda_function("cuStreamEndCapture"))(stream, &graph);

    ck_assert_msg(beside == SB_DEVICE_ERROR && is_named, "%s gave code %d", example.op, beside);
    assert_error(inside, SB_DEVICE_ERROR, example.op);
    assert_error(inside, SB_DEVICE_ERROR, "(cudaErrorStreamCaptureInvalidated)");
    ck_assert_msg(sb_plan_run(plan, &call->call) == SB_OK, "%s", sb_last_error());
    assert_same_outputs(call, &expected);
    sb_plan_destroy(plan);
    CUDA_CALL("cuStreamDestroy_v2", (void *), stream);
}
END_TEST

TEST_SUITE(cuda_faults) {
    tcase_add_test(tests, a_gpu_that_is_not_there);
    if (on_gpu()) {
        tcase_add_loop_test(tests, a_stream_that_takes_no_work, 0, count_ops());
    }
}
