#include "onnx_standard.h"

#include <inttypes.h>
#include <stdlib.h>

#include "onnx_attribute.h"

/* The attributes of all these ops. Those that a node lacks have ONNX's defaults. */
typedef struct {
    session_draws *draws;
    size_t number; /* among the random nodes */
    double mean, scale, low, high;
    int64_t sample_size, ignore_index;
    span reduction;
    size_t rank;
    int64_t shape[SB_MAX_RANK];
} standard_node;

static bool set(node_run *run, const char *name, sb_value value) {
    return set_argument(&run->named, span_of(name), value);
}

static bool set_shape(node_run *run, const char *name, const DLTensor *of) {
    int64_t rank = of->ndim;
    const DLTensor list = {of->shape, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &rank};
    return set(run, name, sb_tensor_value(&list));
}

static bool finish_into(node_run *run, const DLTensor *output) {
    set_output(&run->named, 0, *output);
    return finish_call(run, SB_CHECK_ARGUMENTS);
}

/* ---- Random ops. The sampler versions here never change, so a model keeps its draws. */

static bool start_draw(node_run *run, const standard_node *node, const char *op, int version) {
    named_call *named = &run->named;
    return start_call(named, span_of(op), version) &&
           runtime_succeeded(named, next_key(node->draws, node->number, &named->call.key));
}

/* The output has the shape of the node's input, or without one, that of its attribute. */
static bool get_tensors(node_run *run, const standard_node *node, DLTensor *input,
                        DLTensor *output) {
    return get_input(run, 0, input) &&
           (is_given(input) ? get_output(run, 0, input->ndim, input->shape, output)
                            : get_output(run, 0, (int)node->rank, node->shape, output));
}

static bool draw_normal(node_run *run, const standard_node *node, double mean, double std) {
    DLTensor like, output;
    return start_draw(run, node, "normal", 1) && get_tensors(run, node, &like, &output) &&
           set(run, "mean", sb_float_value(mean)) && set(run, "std", sb_float_value(std)) &&
           finish_into(run, &output);
}

static bool random_normal(node_run *run, const void *own) {
    const standard_node *node = own;
    return draw_normal(run, node, node->mean, node->scale);
}

static bool random_uniform(node_run *run, const void *own) {
    const standard_node *node = own;
    DLTensor like, output;
    if (node->low == node->high) { /* ONNX allows this range, which our uniform finds empty */
        return draw_normal(run, node, node->low, 0);
    }
    return start_draw(run, node, "uniform", 1) && get_tensors(run, node, &like, &output) &&
           set(run, "low", sb_float_value(node->low)) &&
           set(run, "high", sb_float_value(node->high)) && finish_into(run, &output);
}

static bool bernoulli(node_run *run, const void *node) {
    DLTensor p, output;
    return start_draw(run, node, "bernoulli", 1) && get_tensors(run, node, &p, &output) &&
           set(run, "p", sb_tensor_value(&p)) && finish_into(run, &output);
}

/* A crop that is as large as its tensor only copies, here the low half of each int64. */
static bool narrow_indices(node_run *run, const DLTensor *output) {
    int64_t strides[] = {2 * output->shape[1], 2};
    const DLTensor halves = {run->scratch.data, output->device, 2,
                             output->dtype,     output->shape,  strides};
    return start_call(&run->named, span_of("random_crop"), 1) &&
           set(run, "x", sb_tensor_value(&halves)) && set_shape(run, "size", output) &&
           finish_into(run, output);
}

static bool multinomial(node_run *run, const void *own) {
    const standard_node *node = own;
    DLTensor logits, output;
    const int version = node->sample_size == 1 ? 2 : 1; /* 1 is faster for many draws from a row */
    if (!start_draw(run, node, "categorical", version) || !get_input(run, 0, &logits)) {
        return false;
    }
    if (logits.ndim != 2 || node->sample_size < 0) {
        return refuse_call(&run->named, SB_BAD_VALUE,
                           "the input has rank %d and sample_size is %" PRId64
                           "; needs [batch, classes] and 0 or more",
                           logits.ndim, node->sample_size);
    }
    const int64_t samples[] = {logits.shape[0], node->sample_size};
    int64_t rows[] = {logits.shape[0], 1, logits.shape[1]};
    logits.ndim = 3;
    logits.shape = rows;
    if (!get_output(run, 0, 2, samples, &output) || !set(run, "logits", sb_tensor_value(&logits)) ||
        !set_shape(run, "shape", &output)) {
        return false;
    }
    return output.dtype.bits == 64
               ? finish_into(run, &output)
               : make_scratch(run, &output, SB_INT64) && finish_into(run, &run->scratch) &&
                     narrow_indices(run, &output);
}

/* Dropout's ratio and training_mode, which are on the host. */
static bool get_scalar(node_run *run, size_t position, const char *name, DLTensor *scalar) {
    if (!get_input(run, position, scalar)) {
        return false;
    }
    const size_t count = element_count(scalar);
    scalar->ndim = 0;
    scalar->device = device_of(NULL);
    return count == 1 || refuse_call(&run->named, SB_BAD_VALUE,
                                     "dropout: %s has %zu elements; needs one", name, count);
}

/* The ratio is 0 unless the node is in training mode. */
static bool read_ratio(node_run *run, double *ratio) {
    const DLTensor wide = {ratio, {kDLCPU, 0}, 0, {kDLFloat, 64, 1}};
    DLTensor given, training;
    if (!get_scalar(run, RATIO, "ratio", &given) ||
        !get_scalar(run, TRAINING_MODE, "training_mode", &training)) {
        return false;
    }
    const bool trains = is_given(&training) && *(const uint8_t *)training.data;
    *ratio = trains ? 0.5 : 0;
    return !trains || !is_given(&given) || convert_floats(run, &given, &wide);
}

static bool drop(node_run *run, sb_key key, const DLTensor *x, double ratio, bool scales,
                 const DLTensor *output) {
    const bool started = start_call(&run->named, span_of("dropout"), 1);
    run->named.call.key = key;
    return started && set(run, "x", sb_tensor_value(x)) && set(run, "p", sb_float_value(ratio)) &&
           set(run, "scale", sb_int_value(scales)) && finish_into(run, output);
}

/* Where p is 0 or 1, a Bernoulli draw only converts it to the output's type. */
static bool write_certain(node_run *run, sb_value p, const DLTensor *output) {
    const bool ready = start_call(&run->named, span_of("bernoulli"), 1) && set(run, "p", p);
    set_output(&run->named, 0, *output);
    return ready && finish_call(run, SB_CHECK_NONE);
}

/* The mask is the same dropout of ones. It passes through the output, which is written later. */
static bool write_mask(node_run *run, sb_key key, double ratio, const DLTensor *output,
                       const DLTensor *mask) {
    DLTensor scalar = *output;
    scalar.ndim = 0;
    return make_scratch(run, &scalar, sb_type_of(output->dtype)) &&
           write_certain(run, sb_int_value(1), &run->scratch) &&
           drop(run, key, &run->scratch, ratio, false, output) &&
           write_certain(run, sb_tensor_value(output), mask);
}

static bool dropout(node_run *run, const void *own) {
    const standard_node *node = own;
    DLTensor data, output, mask;
    sb_key key;
    double ratio = 0;
    return runtime_succeeded(&run->named, next_key(node->draws, node->number, &key)) &&
           read_ratio(run, &ratio) && get_tensors(run, node, &data, &output) &&
           get_output(run, 1, data.ndim, data.shape, &mask) &&
           (!is_given(&mask) || !node->draws->reads_masks ||
            write_mask(run, key, ratio, &output, &mask)) &&
           drop(run, key, &data, ratio, true, &output);
}

/* ---- Losses */

/* Our losses would broadcast the labels. */
static bool labels_fit(node_run *run, const DLTensor *scores, const DLTensor *labels) {
    bool fit = scores->ndim >= 2 && labels->ndim == scores->ndim - 1;
    for (int axis = 0; fit && axis < labels->ndim; axis++) {
        fit = labels->shape[axis] == scores->shape[axis == 0 ? 0 : axis + 1];
    }
    return fit || refuse_call(&run->named, SB_BAD_VALUE,
                              "the shape of the labels does not fit; scores of [N, C, d1, ...] "
                              "need labels of [N, d1, ...]");
}

static bool label_loss(node_run *run, const standard_node *node, const char *op, DLTensor *scores) {
    const span reduction = node->reduction.bytes ? node->reduction : span_of("mean");
    DLTensor labels, weights, loss;
    const bool ready =
        start_call(&run->named, span_of(op), 1) && get_input(run, 0, scores) &&
        get_input(run, 1, &labels) && get_input(run, 2, &weights) &&
        labels_fit(run, scores, &labels) &&
        get_output(run, 0, span_is(reduction, "none") ? labels.ndim : 0, labels.shape, &loss) &&
        set(run, "pred", sb_tensor_value(scores)) && set(run, "target", sb_tensor_value(&labels)) &&
        (!is_given(&weights) || set(run, "class_weights", sb_tensor_value(&weights))) &&
        set(run, "reduction", sb_text_value(reduction.bytes, reduction.length)) &&
        set(run, "ignore_index", sb_int_value(node->ignore_index)) &&
        set(run, "axis", sb_int_value(1)) && set(run, "nan_if_empty", sb_int_value(1));
    return ready && (loss.dtype.bits == 16
                         ? set_rounded_output(run, &loss) && finish_call(run, SB_CHECK_ARGUMENTS)
                         : finish_into(run, &loss));
}

static bool likelihood_loss(node_run *run, const void *node) {
    DLTensor log_probs;
    return label_loss(run, node, "nll_loss", &log_probs);
}

/* Our softmax works along the last axis, so it sees both tensors as [N, d1 * d2 ..., C]. */
static bool write_log_probs(node_run *run, DLTensor scores, DLTensor log_probs) {
    const DLTensor inner = {.ndim = scores.ndim - 2, .shape = scores.shape + 2};
    int64_t shape[] = {scores.shape[0], (int64_t)element_count(&inner), scores.shape[1]};
    int64_t strides[] = {shape[1] * shape[2], 1, shape[1]};
    scores.ndim = log_probs.ndim = 3;
    scores.shape = log_probs.shape = shape;
    scores.strides = log_probs.strides = strides;
    return start_call(&run->named, span_of("softmax"), 1) &&
           set(run, "x", sb_tensor_value(&scores)) && set(run, "log", sb_int_value(1)) &&
           finish_into(run, &log_probs);
}

static bool cross_entropy_loss(node_run *run, const void *node) {
    DLTensor scores, log_probs;
    return label_loss(run, node, "cross_entropy", &scores) &&
           get_output(run, 1, scores.ndim, scores.shape, &log_probs) &&
           (!is_given(&log_probs) || write_log_probs(run, scores, log_probs));
}

/* ---- The ops */

/* The runtime's C interface gives a kernel no way to make a sequence. */
static bool copy(node_run *run, const void *node) {
    (void)node;
    named_call *named = &run->named;
    const OrtValue *from = NULL;
    OrtValue *to = NULL;
    DLTensor input;
    int is_tensor = 0;
    return runtime_succeeded(named, ort->KernelContext_GetInput(run->context, 0, &from)) &&
           runtime_succeeded(named, ort->IsTensor(from, &is_tensor)) &&
           (is_tensor || refuse_call(named, SB_BAD_TYPE,
                                     "samebits cannot copy a sequence to or from a GPU; use its "
                                     "device cpu for this model")) &&
           get_input(run, 0, &input) &&
           runtime_succeeded(named, ort->KernelContext_GetOutput(run->context, 0, input.shape,
                                                                 (size_t)input.ndim, &to)) &&
           runtime_succeeded(named, gpu_copy_tensor(run->gpu, from, to, run->stream));
}

const standard_op copy_ops[] = {{"MemcpyFromHost", 1, 1, copy, .host_inputs = 1},
                                {"MemcpyToHost", 1, 1, copy, .host_outputs = 1},
                                {NULL}};

const standard_op standard_ops[] = {
    {"RandomNormal", 1, 22, random_normal, true},
    {"RandomNormalLike", 1, 22, random_normal, true},
    {"RandomUniform", 1, 22, random_uniform, true},
    {"RandomUniformLike", 1, 22, random_uniform, true},
    {"Bernoulli", 15, 22, bernoulli, true},
    {"Multinomial", 7, 22, multinomial, true},
    {"Dropout", 12, 22, dropout, true, .host_inputs = 1 << RATIO | 1 << TRAINING_MODE},
    {"SoftmaxCrossEntropyLoss", 12, 13, cross_entropy_loss},
    {"NegativeLogLikelihoodLoss", 12, 22, likelihood_loss},
    {NULL}};

static OrtStatus *read_shape(const OrtKernelInfo *info, standard_node *node) {
    if (!succeeded(ort->KernelInfoGetAttributeArray_int64(info, "shape", NULL, &node->rank))) {
        return NULL;
    }
    return node->rank <= SB_MAX_RANK
               ? ort->KernelInfoGetAttributeArray_int64(info, "shape", node->shape, &node->rank)
               : refusal(ORT_INVALID_ARGUMENT, "shape has %zu entries; needs at most %d",
                         node->rank, SB_MAX_RANK);
}

OrtStatus *create_standard_node(const standard_op *op, const OrtKernelInfo *info,
                                session_draws *draws, void **made) {
    standard_node *node = malloc(sizeof *node);
    if (!node) {
        return out_of_memory();
    }
    *node = (standard_node){.draws = draws,
                            .mean = (double)read_real(info, "mean", 0),
                            .scale = (double)read_real(info, "scale", 1),
                            .low = (double)read_real(info, "low", 0),
                            .high = (double)read_real(info, "high", 1),
                            .sample_size = read_integer(info, "sample_size", 1),
                            .ignore_index = read_integer(info, "ignore_index", INT64_MIN)};
    OrtStatus *status =
        read_text(info, "reduction", &node->reduction) ? read_shape(info, node) : out_of_memory();
    if (!status && op->is_random) {
        status = add_random_node(draws, info, &node->number);
    }
    if (status) {
        destroy_standard_node(node);
        return status;
    }
    *made = node;
    return NULL;
}

void destroy_standard_node(void *node) {
    free((void *)((standard_node *)node)->reduction.bytes);
    free(node);
}
