/* A host that links nothing of samebits: it opens the library, looks up one symbol, and runs an op.
 *
 *     cc host.c $(pkg-config --cflags samebits) -ldl -o host && ./host [path/to/libsamebits.so]
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include <samebits/samebits.h>

enum { COUNT = 8 };

static sb_code print_random_words(const sb_api *api, sb_context *context) {
    const sb_op *op = NULL;
    sb_code code = api->find_op(context, "bits", 1, &op);
    if (code != SB_OK) {
        return code;
    }

    uint32_t words[COUNT];
    int64_t shape[] = {COUNT};
    const DLTensor tensor = {
        .data = words, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLUInt, 32, 1}, .shape = shape};
    const sb_value output = sb_tensor_value(&tensor);
    const sb_call call = {.struct_size = sizeof call,
                          .outputs = &output,
                          .output_count = 1,
                          .key = sb_make_key(42, 0)};
    code = api->run(context, op, &call);
    for (int i = 0; code == SB_OK && i < COUNT; i++) {
        printf("%" PRIu32 "%c", words[i], i + 1 < COUNT ? ' ' : '\n');
    }
    return code;
}

static int complain(const char *cause) {
    (void)fprintf(stderr, "host: %s\n", cause);
    return 1;
}

int main(int argc, char **argv) {
    void *library = dlopen(argc > 1 ? argv[1] : "libsamebits.so.0", RTLD_NOW);
    const sb_api *(*get_api)(uint32_t) = NULL;
    if (!library || !(*(void **)&get_api = dlsym(library, "sb_get_api"))) {
        return complain(dlerror());
    }
    const sb_api *api = get_api(SB_API_VERSION);
    if (!api) {
        return complain("the library is older than the header");
    }

    sb_context *context = NULL;
    int status = 0;
    if (api->context_create(&context) != SB_OK || print_random_words(api, context) != SB_OK) {
        status = complain(api->last_error());
    }
    api->context_destroy(context);
    dlclose(library);
    return status;
}
