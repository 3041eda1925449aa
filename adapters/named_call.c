#include "named_call.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static _Atomic(sb_context *) shared_context;

void sb_adapter_use_context(sb_context *context) {
    shared_context = context;
}

sb_context *adapter_context(void) {
    sb_context *made = NULL, *none = NULL;
    if (!shared_context && sb_context_create(&made) == SB_OK &&
        !atomic_compare_exchange_strong(&shared_context, &none, made)) {
        sb_context_destroy(made);
    }
    return shared_context;
}

span span_of(const char *text) {
    return (span){text, strlen(text)};
}

static bool spans_equal(span a, span b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

bool span_is(span text, const char *other) {
    return spans_equal(text, span_of(other));
}

span next_name(span *names) {
    while (names->length > 0 && names->bytes[0] == ' ') {
        *names = (span){names->bytes + 1, names->length - 1};
    }
    span name = {names->bytes, 0};
    while (name.length < names->length && name.bytes[name.length] != ' ') {
        name.length++;
    }
    *names = (span){names->bytes + name.length, names->length - name.length};
    return name;
}

size_t count_names(span names) {
    size_t count = 0;
    while (next_name(&names).length > 0) {
        count++;
    }
    return count;
}

bool is_listed(span names, span name) {
    for (span each = next_name(&names); each.length > 0; each = next_name(&names)) {
        if (spans_equal(each, name)) {
            return true;
        }
    }
    return false;
}

bool refuse_call(named_call *named, sb_code code, const char *format, ...) {
    const int used =
        named->op ? snprintf(named->message, sizeof named->message, "%.99s: ", named->op->name) : 0;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(named->message + used, sizeof named->message - (size_t)used, format, values);
    va_end(values);
    named->code = code;
    return false;
}

bool call_succeeded(named_call *named, sb_code code) {
    if (code != SB_OK) {
        (void)snprintf(named->message, sizeof named->message, "%s", sb_last_error());
        named->code = code;
    }
    return code == SB_OK;
}

bool start_call(named_call *named, span op, int64_t version) {
    memset(named, 0, offsetof(named_call, message));
    char name[128];
    (void)snprintf(name, sizeof name, "%.*s", (int)op.length, op.bytes);
    if (version < 1 || version > UINT32_MAX) {
        return refuse_call(named, SB_BAD_VALUE, "%s: version is %" PRId64 "; needs 1 or more", name,
                           version);
    }
    sb_context *context = adapter_context();
    if (!call_succeeded(named, context ? sb_find_op(context, name, (uint32_t)version, &named->op)
                                       : SB_NO_MEMORY)) {
        return false;
    }
    sb_call *call = &named->call;
    *call = (sb_call){sizeof *call, .args = named->args, .outputs = named->outputs};
    while (named->op->params[call->arg_count]) {
        call->arg_count++;
    }
    while (named->op->outputs[call->output_count]) {
        call->output_count++;
    }
    named->region.struct_size = sizeof named->region;
    return true;
}

static bool set_dtype(named_call *named, sb_value value) {
    const span name = value.kind == SB_TEXT ? (span){value.as.text.bytes, value.as.text.length}
                                            : span_of("no text");
    for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
        if (span_is(name, sb_describe_type(type)->name)) {
            named->call.dtype = sb_describe_type(type)->dtype;
            return true;
        }
    }
    return refuse_call(named, SB_BAD_TYPE, "dtype is %.*s; needs a name such as float32",
                       (int)name.length, name.bytes);
}

static const int64_t **list_named(sb_region *region, span name) {
    return span_is(name, "shape")       ? &region->shape
           : span_is(name, "at_start")  ? &region->origin
           : span_is(name, "at_extent") ? &region->extent
           : span_is(name, "at_step")   ? &region->step
                                        : NULL;
}

/* -1 where the op has none of that name. */
static int index_of(const named_call *named, span name) {
    int index = (int)named->call.arg_count - 1;
    while (index >= 0 && !span_is(name, named->op->params[index]->name)) {
        index--;
    }
    return index;
}

const sb_param *param_named(const named_call *named, span name) {
    const int index = index_of(named, name);
    return index < 0 ? NULL : named->op->params[index];
}

bool takes_list(named_call *named, span name) {
    const sb_param *param = param_named(named, name);
    return param ? param->role == SB_ROLE_SIZES : list_named(&named->region, name) != NULL;
}

static bool set_list(named_call *named, span name, const DLTensor *list) {
    static const int64_t empty_list[1];
    if (!list || sb_type_of(list->dtype) != SB_INT64 || list->ndim != 1 ||
        list->shape[0] > SB_MAX_RANK) {
        return refuse_call(named, SB_BAD_TYPE, "%.*s needs to be a list of at most %d int64",
                           (int)name.length, name.bytes, SB_MAX_RANK);
    }
    const int32_t count = (int32_t)list->shape[0];
    const int64_t *items = count > 0 ? list->data : empty_list;
    const int index = index_of(named, name);
    sb_region *region = &named->region;
    if (index >= 0) {
        named->args[index] = sb_sizes_value(items, (size_t)count);
        return true;
    }
    if (named->has_ranked_list && count != region->rank) {
        return refuse_call(named, SB_BAD_VALUE,
                           "%.*s has %d entries; needs one for each of %d axes", (int)name.length,
                           name.bytes, count, region->rank);
    }
    named->has_ranked_list = true;
    region->rank = count;
    *list_named(region, name) = items;
    named->call.region = region->shape ? region : NULL;
    return true;
}

static const DLTensor *keep(DLTensor *place, const DLTensor *tensor) {
    *place = *tensor;
    return place;
}

static bool set_shared_tensor(named_call *named, span name, const DLTensor *tensor) {
    if (tensor && span_is(name, "key")) {
        named->call.keys = keep(&named->keys, tensor);
    } else if (tensor && span_is(name, "origin")) {
        named->region.shift = keep(&named->shift, tensor);
    } else if (tensor && span_is(name, "status")) {
        named->call.status = keep(&named->status, tensor);
    } else {
        return refuse_call(named, SB_BAD_TYPE, "version %u takes no %s named %.*s",
                           named->op->version, tensor ? "tensor" : "scalar", (int)name.length,
                           name.bytes);
    }
    return true;
}

bool set_argument(named_call *named, span name, sb_value value) {
    const DLTensor *tensor = value.kind == SB_TENSOR ? value.as.tensor : NULL;
    const int index = index_of(named, name);
    if (index >= 0 && named->args[index].kind != SB_NONE) {
        return refuse_call(named, SB_BAD_TYPE, "got two values for %s",
                           named->op->params[index]->name);
    }
    if (takes_list(named, name)) {
        return set_list(named, name, tensor);
    }
    if (index < 0) {
        return span_is(name, "dtype") ? set_dtype(named, value)
                                      : set_shared_tensor(named, name, tensor);
    }
    named->args[index] = value;
    if (tensor) {
        named->args[index].as.tensor = keep(&named->arg_tensors[index], tensor);
    }
    return true;
}

bool set_tensor(named_call *named, span name, const DLTensor *tensor, span weak_names) {
    sb_value value = sb_tensor_value(tensor);
    value.flags = is_listed(weak_names, name) ? SB_WEAK : 0;
    return set_argument(named, name, value);
}

void set_output(named_call *named, size_t output, DLTensor tensor) {
    named->outputs[output] = sb_tensor_value(keep(&named->output_tensors[output], &tensor));
}

bool call_is_complete(named_call *named) {
    if ((named->op->flags & SB_OP_KEYED) && !named->call.keys) {
        return refuse_call(named, SB_BAD_TYPE, "key is missing");
    }
    if ((named->has_ranked_list || named->region.shift) && !named->call.region) {
        return refuse_call(named, SB_BAD_TYPE, "shape is missing; a part needs the full tensor's");
    }
    return true;
}

bool run_call(named_call *named) {
    return call_succeeded(named, sb_run(adapter_context(), named->op, &named->call));
}
