/* A host as the first release built it. Never make it follow a change of the headers.
 * Its argument is a plugin of that release. The words that it expects follow from docs/streams.md.
 */
#include <math.h>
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

static void run_a_part_on_our_threads(void) {
    enum { COUNT = 1 << 18, ORIGIN = 100, STEP = 20 };
    static uint32_t whole[COUNT];
    static int calls;
    uint32_t part[3] = {0};
    sb_value out = sb_tensor_value(VECTOR(whole, kDLUInt));
    sb_call *call = SIZED(sb_call, .outputs = &out, .output_count = 1, .key = sb_make_key(42, 7));
    REQUIRE(api->set_threads(context, 2) == SB_OK);
    REQUIRE(api->set_parallel_for(context, run_backwards, &calls) == SB_OK);
    REQUIRE(sb_run(context, op_named("bits"), call) == SB_OK && calls > 0 &&
            whole[0] == 1743679276);
    out = sb_tensor_value(VECTOR(part, kDLUInt));
    call->region =
        SIZED(sb_region, 1, (int64_t[]){COUNT}, (int64_t[]){ORIGIN}, .step = (int64_t[]){STEP});
    REQUIRE(sb_run(context, op_named("bits"), call) == SB_OK &&
            part[2] == whole[ORIGIN + 2 * STEP]);
}

static void gather_bad_values(void) {
    double deviations[] = {1, -2, 3}, drawn[3];
    int64_t status[2] = {0};
    const sb_value args[] = {sb_float_value(0), sb_tensor_value(VECTOR(deviations, kDLFloat))};
    const sb_value out = sb_tensor_value(VECTOR(drawn, kDLFloat));
    const sb_call *call = SIZED(sb_call, args, 2, &out, 1, .status = VECTOR(status, kDLInt));
    REQUIRE(sb_run(context, op_named("normal"), call) == SB_OK);
    REQUIRE(status[0] == 1 && status[1] == 1 && isnan(drawn[1]) && isfinite(drawn[2]));
}

/* What a host needs to list the ops and to give arguments by name. */
static void read_descriptors(void) {
    const sb_op *normal = op_named("normal"), *loss = op_named("squared_loss");
    REQUIRE(normal->version == 1 && *normal->summary && (normal->flags & SB_OP_KEYED));
    REQUIRE(normal->types == SB_FLOAT_TYPES && normal->default_type == SB_FLOAT32);
    const sb_param *std = normal->params[1], *reduction = loss->params[3];
    REQUIRE(strcmp(std->name, "std") == 0 && std->default_value == 1 && std->domain.low == 0);
    REQUIRE(!normal->params[2] && (loss->params[0]->flags & SB_PARAM_REQUIRED));
    REQUIRE(reduction->role == SB_ROLE_REDUCTION &&
            strcmp(reduction->choices[SB_REDUCE_SUM], "sum") == 0);
    REQUIRE(strcmp(loss->outputs[1]->name, "grad_out") == 0);
}

static void be_told_to_rebuild(const char *plugin) {
    const sb_op *ramp = NULL;
    REQUIRE(api->load_plugin(context, plugin) == SB_PLUGIN_ERROR &&
            strstr(sb_last_error(), "rebuild it"));
    REQUIRE(api->find_op(context, "ramp", 1, &ramp) == SB_NOT_FOUND);
}

int main(int argc, char **argv) {
    api = sb_get_api(SB_API_VERSION);
    REQUIRE(argc == 2 && api && api->struct_size >= sizeof *api);
    REQUIRE(api->context_create(&context) == SB_OK);
    derive_keys();
    run_a_plan();
    ask_and_be_refused();
    run_a_part_on_our_threads();
    gather_bad_values();
    read_descriptors();
    be_told_to_rebuild(argv[1]);
    api->context_destroy(context);
    puts("ok");
    return EXIT_SUCCESS;
}
