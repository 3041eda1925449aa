/* Runs an ONNX model with samebits as its execution provider, and prints the floats of its first
 * output for the runs 0 and 1, and then for run 0 again. The model takes no inputs.
 *
 *     cc onnx_host.c -I ONNXRUNTIME_INCLUDE_FOLDER -lonnxruntime -o onnx_host
 *     ./onnx_host /usr/local/lib/libsamebits-onnxruntime.so model.onnx SEED cpu|cuda:0 */
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *ort;

static void require(OrtStatus *status) {
    if (status) {
        (void)fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

static void add_samebits(OrtEnv *env, OrtSessionOptions *options, const char *library,
                         const char *seed, const char *device) {
    /* The name of the registration picks the device. */
    char name[64];
    (void)snprintf(name, sizeof name, "samebits %s", device);
    require(ort->RegisterExecutionProviderLibrary(env, name, library));

    const OrtEpDevice *const *devices = NULL;
    const char *option = "seed";
    size_t count = 0;
    require(ort->GetEpDevices(env, &devices, &count));
    for (size_t i = 0; i < count; i++) {
        if (strcmp(ort->EpDevice_EpName(devices[i]), "SamebitsExecutionProvider") == 0) {
            require(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1,
                                                                  &option, &seed, 1));
        }
    }
    require(ort->AddSessionConfigEntry(
        options, "optimization.disable_specified_optimizers",
        "EliminateDropout;CommonSubexpressionElimination;EliminateIdentity"));
}

static void run_and_print(OrtSession *session, const OrtRunOptions *options, const char *name) {
    OrtValue *output = NULL;
    const float *values = NULL;
    size_t size = 0;
    require(ort->Run(session, options, NULL, NULL, 0, &name, 1, &output));
    require(ort->GetTensorData(output, (const void **)&values));
    require(ort->GetTensorSizeInBytes(output, &size));
    for (size_t i = 0; i < size / sizeof *values; i++) {
        printf("%.9g ", (double)values[i]);
    }
    printf("\n");
    ort->ReleaseValue(output);
}

int main(int argc, char **argv) {
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (argc != 5) {
        (void)fprintf(stderr, "usage: %s LIBRARY MODEL SEED cpu|cuda:0\n", argv[0]);
        return 2;
    }
    OrtEnv *env = NULL;
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    require(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "onnx_host", &env));
    require(ort->CreateSessionOptions(&options));
    add_samebits(env, options, argv[1], argv[3], argv[4]);
    require(ort->CreateSession(env, argv[2], options, &session));

    OrtAllocator *allocator = NULL;
    OrtRunOptions *replay = NULL;
    char *output = NULL;
    require(ort->GetAllocatorWithDefaultOptions(&allocator));
    require(ort->SessionGetOutputName(session, 0, allocator, &output));
    require(ort->CreateRunOptions(&replay));
    require(ort->AddRunConfigEntry(replay, "samebits.run", "0"));
    run_and_print(session, NULL, output);
    run_and_print(session, NULL, output);
    run_and_print(session, replay, output);

    allocator->Free(allocator, output);
    ort->ReleaseRunOptions(replay);
    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    ort->ReleaseEnv(env);
    return 0;
}
