/* A host as the first release built it. Never make it follow a change of the headers.
 * Its argument is the plugin beside it. The words that it expects follow from docs/streams.md. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "0.1.0/samebits.h"

static const sb_api *api;
static sb_context *context;

static void require(bool holds, const char *claim) {
    if (!holds) {
        printf("FAILED: %s; the last error is: %s\n", claim, sb_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A copy that ends with its page, so that a library which takes it for a longer one crashes. */
static void *at_page_end(const void *record, size_t size) {
    const size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0, "mmap");
    return memcpy(pages + page - size, record, size);
}

#define REQUIRE(claim) require(claim, #claim)
#define SIZED(type, ...) ((type *)at_page_end(&(type){sizeof(type), __VA_ARGS__}, sizeof(type)))
#define VECTOR(array, code)                                                                        \
    (&(const DLTensor){array,                                                                      \
                       {kDLCPU, 0},                                                                \
                       1,                                                                          \
                       {code, 8 * sizeof *(array), 1},                                             \
                       (int64_t[]){sizeof(array) / sizeof *(array)}})

static const sb_op *op_named(const char *name) {
    const sb_op *op = NULL;
    REQUIRE(api->find_op(context, name, 1, &op) == SB_OK && strcmp(op->name, name) == 0);
    return op;
}

static bool has_words(sb_key key, const uint32_t words[4]) {
    return memcmp(key.words, words, sizeof key.words) == 0;
}

static void derive_keys(void) {
    const sb_key key = sb_make_key(42, 7);
    REQUIRE(has_words(api->key_split(key, (UINT64_C(1) << 40) + 3),
                      (uint32_t[]){2315869099, 650081004, 1295704275, 2828022235}));
    REQUIRE(has_words(api->key_fold_in(key, UINT64_MAX),
                      (uint32_t[]){1885601401, 2870334266, 2099444444, 1952014394}));
    REQUIRE(has_words(api->key_fold_in_text(key, "layer0.weight", 13),
                      (uint32_t[]){2239703385, 2708737650, 2521859713, 5829391}));
}

static void run_a_plan(void) {
    sb_key drawn;
    sb_plan *plan = NULL;
    const sb_value out = sb_tensor_value(VECTOR(drawn.words, kDLUInt));
    sb_call *call = SIZED(sb_call, .outputs = &out, .output_count = 1);
    REQUIRE(api->plan_create(context, op_named("bits"), call, &plan) == SB_OK);
    call->key = sb_make_key(42, 7);
    REQUIRE(api->plan_workspace_size(plan) == 0 && api->plan_run(plan, call) == SB_OK);
    REQUIRE(has_words(drawn, (uint32_t[]){1743679276, 3847491788, 1820248629, 1433639123}));
    api->plan_destroy(plan);
}

static void ask_and_be_refused(void) {
    sb_backend_info *info = SIZED(sb_backend_info, NULL);
    REQUIRE(api->get_backend(context, 0, info) == SB_OK && info->available);
    REQUIRE(strcmp(info->name, "cpu") == 0 && strcmp(info->isa_list[0], "scalar") == 0);

    sb_value count = sb_int_value(5);
    const sb_call *call = SIZED(sb_call, &count, 1);
    sb_output_spec *spec = SIZED(sb_output_spec, 0);
    REQUIRE(api->infer(op_named("split"), call, 0, spec) == SB_OK && spec->present);
    REQUIRE(spec->dtype.bits == 32 && spec->rank == 2 && spec->shape[0] == 5);
    count = sb_text_value("five", 4);
    REQUIRE(api->infer(op_named("split"), call, 0, spec) == SB_BAD_TYPE);
}

static void run_backwards(void *calls, size_t count, sb_task *task, void *data) {
    ++*(int *)calls;
    while (count > 0) {
        task(data, --count);
    }
}

static void run_the_plugin(const char *path) {
    static int calls;
    double x[] = {1, -2, 3}, ramp[3];
    int64_t status[2] = {0};
    const sb_value args[] = {sb_tensor_value(VECTOR(x, kDLFloat)), sb_float_value(0.5)};
    const sb_value out = sb_tensor_value(VECTOR(ramp, kDLFloat));
    const sb_region *part =
        SIZED(sb_region, 1, (int64_t[]){1000}, (int64_t[]){100}, .step = (int64_t[]){20});
    const sb_call *call =
        SIZED(sb_call, args, 2, &out, 1, .region = part, .status = VECTOR(status, kDLInt));
    REQUIRE(api->load_plugin(context, path) == SB_OK);
    REQUIRE(api->set_parallel_for(context, run_backwards, &calls) == SB_OK);
    REQUIRE(sb_run(context, op_named("ramp"), call) == SB_OK && calls == 1);
    REQUIRE(ramp[0] == 100.5 && ramp[1] == 119 && ramp[2] == 141.5);
    REQUIRE(status[0] == 1 && status[1] == 1);
}

int main(int argc, char **argv) {
    api = sb_get_api(SB_API_VERSION);
    REQUIRE(argc == 2 && api && api->struct_size >= sizeof *api);
    REQUIRE(api->context_create(&context) == SB_OK);
    derive_keys();
    run_a_plan();
    ask_and_be_refused();
    run_the_plugin(argv[1]);
    api->context_destroy(context);
    puts("ok");
    return EXIT_SUCCESS;
}
