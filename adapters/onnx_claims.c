#include "onnx_claims.h"

#include <stdlib.h>

#include "onnx_standard.h"

static bool has_our_type(const OrtValueInfo *value) {
    const OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    return succeeded(ort->GetValueInfoTypeInfo(value, &type)) && type &&
           succeeded(ort->CastTypeInfoToTensorInfo(type, &tensor)) && tensor &&
           succeeded(ort->GetTensorElementType(tensor, &element)) && dtype_of(element).bits != 0;
}

static bool is_always_false(const OrtValueInfo *flag) {
    bool is_constant = false;
    const OrtValue *value = NULL;
    const void *data = NULL;
    return !flag ||
           (succeeded(ort->ValueInfo_IsConstantInitializer(flag, &is_constant)) && is_constant &&
            succeeded(ort->ValueInfo_GetInitializerValue(flag, &value)) && value &&
            succeeded(ort->GetTensorData(value, &data)) && data && !*(const uint8_t *)data);
}

static bool is_dropout(const OrtNode *node) {
    const char *type = NULL;
    return succeeded(ort->Node_GetOperatorType(node, &type)) && span_is(span_of(type), "Dropout");
}

static bool can_serve(const OrtNode *node) {
    const OrtValueInfo *inputs[MAX_ARGUMENTS] = {NULL};
    size_t count = 0;
    bool serves = succeeded(ort->Node_GetNumInputs(node, &count)) && count <= MAX_ARGUMENTS &&
                  succeeded(ort->Node_GetInputs(node, inputs, count));
    for (size_t i = 0; serves && i < count; i++) {
        serves = !inputs[i] || has_our_type(inputs[i]);
    }
    return serves && !(is_dropout(node) && is_always_false(inputs[TRAINING_MODE]));
}

static OrtStatus *note_mask(const OrtNode *dropout, bool *reads_masks) {
    const OrtValueInfo *outputs[2] = {NULL};
    size_t readers = 0;
    bool is_result = false;
    OrtStatus *status = ort->Node_GetOutputs(dropout, outputs, 2);
    if (!status && outputs[1]) {
        status = ort->ValueInfo_GetValueNumConsumers(outputs[1], &readers);
        status = status ? status : ort->ValueInfo_IsGraphOutput(outputs[1], &is_result);
    }
    *reads_masks |= readers > 0 || is_result;
    return status;
}

OrtStatus *claim_nodes(const OrtGraph *graph, OrtEpGraphSupportInfo *claims, bool *reads_masks) {
    const OrtEpApi *api = ort->GetEpApi();
    size_t count = 0;
    OrtStatus *status = ort->Graph_GetNumNodes(graph, &count);
    const OrtNode **nodes = calloc(count + 1, sizeof(const OrtNode *));
    if (!nodes) {
        return status ? status : out_of_memory();
    }
    status = status ? status : ort->Graph_GetNodes(graph, nodes, count);
    for (size_t i = 0; !status && i < count; i++) {
        const OrtKernelDef *kernel = NULL;
        status = api->EpGraphSupportInfo_LookUpKernel(claims, nodes[i], &kernel);
        if (!status && kernel && can_serve(nodes[i])) {
            status = is_dropout(nodes[i]) ? note_mask(nodes[i], reads_masks) : NULL;
            status = status ? status : api->EpGraphSupportInfo_AddSingleNode(claims, nodes[i]);
        }
    }
    free(nodes);
    return status;
}
