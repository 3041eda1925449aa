#include "mistakes.h"

#include "watch.h"

static tensor *take_tensor(byte_source *in, const prepared_call *prepared) {
    const tensor_list tensors = list_tensors(prepared);
    return tensors.items[take_below(in, tensors.count)];
}

void spoil_header(byte_source *in, tensor *spoilt) {
    static const int32_t ranks[] = {-1, SB_MAX_RANK + 1, INT32_MAX, INT32_MIN};
    static const int64_t strides[] = {0, INT64_MAX, INT64_MIN, INT64_C(1) << 57};
    static const DLDataType dtypes[] = {
        {kDLFloat, 32, 2}, {kDLFloat, 8, 1}, {kDLComplex, 64, 1}, {0}};
    DLTensor *dl = &spoilt->dl;
    switch (take_below(in, 7)) {
    case 0:
        dl->data = NULL;
        break;
    case 1:
        dl->byte_offset |= sb_type_size(spoilt->type) > 1;
        break;
    case 2:
        dl->ndim = TAKE_FROM(in, ranks);
        break;
    case 3:
        dl->shape = NULL;
        break;
    case 4:
        dl->dtype = TAKE_FROM(in, dtypes);
        break;
    case 5:
        dl->device.device_type = kDLOpenCL;
        break;
    default:
        dl->strides = spoilt->strides;
        dl->strides[take_below(in, spoilt->shape.rank)] = TAKE_FROM(in, strides);
    }
}

static void spoil_output(byte_source *in, prepared_call *prepared) {
    const int64_t index = take_below(in, (int64_t)prepared->call.output_count);
    sb_value *output = &prepared->output_values[index];
    const tensor *planned = prepared->outputs[index];
    const int64_t kind = take_below(in, 8);
    if (kind < 4) {
        *output = VALUE(kind < 2 ? tensor_in(prepared->args[0]) : take_tensor(in, prepared));
    } else if (kind < 6 && planned) {
        const tensor *model = take_variant(
            in, new_tensor(HOST, planned->type, planned->storage ? planned->shape : RANK_0));
        *output = VALUE(new_tensor_in(take_layout(in), HOST, model->type, model->shape));
    } else {
        *output = kind == 6 ? (sb_value){output->kind, SB_READ_ONLY, output->as}
                            : (sb_value){(uint32_t)take_below(in, SB_SIZES + 2)};
    }
}

static void spoil_call(byte_source *in, prepared_call *prepared) {
    sb_call *call = &prepared->call;
    switch (take_below(in, 8)) {
    case 0:
        call->arg_count = (size_t)take_below(in, SB_MAX_PARAMS + 1);
        break;
    case 1:
        call->output_count = (size_t)take_below(in, SB_MAX_OUTPUTS + 1);
        break;
    case 2:
        call->struct_size -= sizeof(void *);
        break;
    case 3:
        call->args = NULL;
        break;
    case 4:
        call->workspace_size /= 2;
        break;
    case 5:
        call->status = (const DLTensor *)take_tensor(in, prepared);
        break;
    default:
        call->region = NULL;
    }
}

void make_mistake(byte_source *in, prepared_call *prepared) {
    const int64_t kind = take_below(in, 4);
    tensor *spoilt = kind == 0 ? take_tensor(in, prepared) : NULL;
    if (spoilt) {
        spoil_header(in, spoilt);
    } else if (kind == 1) {
        spoil_output(in, prepared);
    } else if (kind == 2 && prepared->call.arg_count > 0) {
        const int64_t index = take_below(in, (int64_t)prepared->call.arg_count);
        prepared->args[index] = take_scalar(in, prepared->op->params[index]);
    } else {
        spoil_call(in, prepared);
    }
}
