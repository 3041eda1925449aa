/* Every op goes to the caller's CUDA stream, waits for nothing, and can be captured in a graph. */
#include <stdatomic.h>
#include <unistd.h>

#include "command/calls/memory.h"
#include "core.h"

enum { ELEMENTS = 200000 };

/* It does not wait for the default stream, nor that for it. */
static void *new_side_stream(void) {
    enum { NON_BLOCKING = 1 };
    void *stream = NULL;
    CUDA_CALL("cuStreamCreate", (void **, unsigned), &stream, NON_BLOCKING);
    return stream;
}

static void wait_for(void *stream) {
    CUDA_CALL("cuStreamSynchronize", (void *), stream);
}

static atomic_bool gate_is_open, gate_gave_up;

/* Holds up a stream. It gives up in the end, so that a call that waits fails and does not hang. */
static void hold_at_gate(void *unused) {
    (void)unused;
    for (int tries = 0; tries < 10000 && !gate_is_open; tries++) {
        usleep(1000);
    }
    gate_gave_up = !gate_is_open;
}

static void copy_on(void *stream, const tensor *to, const tensor *from) {
    if (from) {
        CUDA_CALL("cuMemcpyDtoDAsync_v2", (void *, const void *, size_t, void *), to->storage,
                  from->storage, from->storage_size, stream);
    }
}

static request with_blank_tensors(request asked) {
    asked.keys = asked.keys ? blank(asked.keys->type, asked.keys->shape) : NULL;
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        const tensor *given = tensor_in(asked.args[i].value);
        if (given) {
            asked.args[i].value = VALUE(blank(given->type, given->shape));
        }
    }
    return asked;
}

/* With its key on the device, if it takes one. */
static request device_example(int op_index) {
    request example = full_example(op_index, ELEMENTS);
    if (!example.keys && (sb_get_op(test_target.context, (size_t)op_index)->flags & SB_OP_KEYED)) {
        example.keys = tensor_of_elements(SB_UINT32, SHAPE(4), example.key.words);
    }
    return example;
}

/* Work that went to any other stream would run while the gate is shut, and read poison. */
START_TEST(follows_the_writes_on_a_side_stream) {
    const request example = device_example(_i), late = with_blank_tensors(example);
    const outcome expected = run_accepted(&example);
    prepared_call *call = prepare_call(&test_target, &late);
    sb_plan *plan = plan_of(call);
    void *stream = call->call.stream = new_side_stream();
    wait_for(NULL);
    /* A sanitizer waits for each launch. */
    gate_is_open = quick;
    CUDA_CALL("cuLaunchHostFunc", (void *, void (*)(void *), void *), stream, hold_at_gate, NULL);
    copy_on(stream, late.keys, example.keys);
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        copy_on(stream, tensor_in(late.args[i].value), tensor_in(example.args[i].value));
    }
    const sb_code code = sb_plan_run(plan, &call->call);
    wait_for(NULL);
    gate_is_open = true;
    wait_for(stream);
    ck_assert_int_eq(code, SB_OK);
    ck_assert_msg(!gate_gave_up, "%s waited for the device", example.op);
    assert_same_outputs(call, &expected);
    sb_plan_destroy(plan);
    CUDA_CALL("cuStreamDestroy_v2", (void *), stream);
}
END_TEST

/* The strictest mode: any allocation or wait in the process spoils the capture. */
static void *capture(const sb_plan *plan, const sb_call *call) {
    enum { GLOBAL_MODE = 0 };
    void *graph = NULL, *executable = NULL;
    CUDA_CALL("cuStreamBeginCapture_v2", (void *, int), call->stream, GLOBAL_MODE);
    const sb_code code = sb_plan_run(plan, call);
    CUDA_CALL("cuStreamEndCapture", (void *, void **), call->stream, &graph);
    ck_assert_msg(code == SB_OK, "%s", sb_last_error());
    CUDA_CALL("cuGraphInstantiateWithFlags", (void **, void *, uint64_t), &executable, graph, 0);
    CUDA_CALL("cuGraphDestroy", (void *), graph);
    return executable;
}

START_TEST(a_graph_replays_with_a_changed_key) {
    const request example = device_example(_i);
    prepared_call *call = prepare_call(&test_target, &example);
    sb_plan *plan = plan_of(call);
    void *stream = call->call.stream = new_side_stream();
    wait_for(NULL);
    void *graph = capture(plan, &call->call);
    sb_plan_destroy(plan);
    assert_untouched(call->outputs[0]);
    for (uint64_t replay = 0; replay < 3; replay++) {
        if (example.keys) {
            upload(alias(example.keys),
                   download(RUN("bits", .key = KEY(replay), .shape = example.keys->shape)));
        }
        wait_for(NULL);
        CUDA_CALL("cuGraphLaunch", (void *, void *), graph, stream);
        wait_for(stream);
        const outcome expected = run_accepted(&example);
        assert_same_outputs(call, &expected);
    }
    CUDA_CALL("cuGraphExecDestroy", (void *), graph);
    CUDA_CALL("cuStreamDestroy_v2", (void *), stream);
}
END_TEST

TEST_SUITE(streams) {
    if (on_gpu()) {
        tcase_add_loop_test(tests, follows_the_writes_on_a_side_stream, 0, count_ops());
        tcase_add_loop_test(tests, a_graph_replays_with_a_changed_key, 0, count_ops());
    }
}
