/* The dynamic table of ops, kernels and backends. */
#include <samebits/backward.h>
#include <stdlib.h>
#include <string.h>

#include "context.h"
#include "sized.h"

enum { MAX_BACKWARD_DEPTH = 8 };

static sb_table_entry *find_entry(const sb_context *context, const char *name, uint32_t version) {
    for (size_t i = 0; i < context->entry_count; i++) {
        sb_table_entry *entry = &context->entries[i];
        if (entry->op->version == version && entry->op->name[0] == name[0] &&
            strcmp(entry->op->name, name) == 0) {
            return entry;
        }
    }
    return NULL;
}

const sb_backend *sb_table_backend(const sb_context *context, int32_t device_type) {
    for (const sb_module *module = context->modules; module; module = module->next) {
        const sb_backend *backend = module->plugin ? module->plugin->backend : NULL;
        if (backend && backend->device_type == device_type) {
            return backend;
        }
    }
    const char *name = device_type == kDLCPU ? " (cpu)" : device_type == kDLCUDA ? " (cuda)" : "";
    sb_fail(SB_NOT_FOUND, "no backend is loaded for DLPack device type %d%s", device_type, name);
    for (const sb_module *module = context->modules; module; module = module->next) {
        sb_fail(SB_NOT_FOUND, "%s%s%s", sb_last_error(), module->plugin ? "" : "; ",
                module->failure.text);
    }
    return NULL;
}

static const sb_kernel *find_kernel(const sb_table_entry *entry, int32_t device_type,
                                    const char *isa, int32_t bits) {
    for (size_t i = 0; i < entry->kernel_count; i++) {
        const sb_kernel *kernel = entry->kernels[i];
        if (kernel->device_type == device_type && kernel->bits == bits &&
            strcmp(kernel->isa, isa) == 0) {
            return kernel;
        }
    }
    return NULL;
}

static sb_code add_op(sb_context *context, const sb_op *op) {
    SB_TRY(sb_check_descriptor(op));
    if (find_entry(context, op->name, op->version)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: version %u is registered already", op->name, op->version);
    }
    sb_table_entry *entries =
        reallocarray(context->entries, context->entry_count + 1, sizeof *entries);
    if (!entries) {
        return SB_FAIL(SB_NO_MEMORY, "%s: out of memory for the op table", op->name);
    }
    context->entries = entries;
    entries[context->entry_count++] = (sb_table_entry){op};
    return SB_OK;
}

static const char *unknown_in_binding(const sb_op *op, const sb_op *callee,
                                      const sb_binding *each) {
    if (sb_param_index(callee, each->param) < 0 || each->kind > SB_BIND_EXTENT) {
        return each->param;
    }
    const bool is_output = sb_output_index(op, each->name) >= 0;
    const bool is_saved = each->kind == SB_BIND_SAVED || each->kind == SB_BIND_EXTENT;
    const bool is_known = is_saved ? is_output || sb_param_index(op, each->name) >= 0
                          : each->kind == SB_BIND_GRADIENT
                              ? is_output
                              : each->kind != SB_BIND_CHOICE || each->name;
    return is_known ? NULL : each->name ? each->name : "NULL";
}

/* Every name in a parameter's backward call must exist. Returns one that does not, or NULL. A
 * library that was built with only some of its ops may lack a backward op. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static const char *unknown_name(const sb_context *context, const sb_op *op, const sb_backward *call,
                                bool is_built_in, int depth) {
    if (!call || !SB_IS_READABLE(call, otherwise) || depth == MAX_BACKWARD_DEPTH) {
        return "a call that is NULL, lacks struct_size or is nested too deeply";
    }
    if (!call->op || (call->unless && (depth > 0 || sb_param_index(op, call->unless) < 0))) {
        return call->unless;
    }
    const sb_table_entry *entry = find_entry(context, call->op, 1);
    const sb_op *callee = strcmp(call->op, SB_SELF) == 0 ? op : entry ? entry->op : NULL;
    if (!callee) {
        return is_built_in ? NULL : call->op;
    }
    for (uint32_t output = 0; output <= call->output; output++) {
        if (!callee->outputs[output]) {
            return "an output past the last";
        }
    }
    const char *unknown =
        call->otherwise ? unknown_name(context, op, call->otherwise, is_built_in, depth + 1) : NULL;
    for (const sb_binding *each = call->bindings; each && each->param && !unknown; each++) {
        unknown = unknown_in_binding(op, callee, each);
        if (!unknown && each->kind == SB_BIND_RESULT) {
            unknown = unknown_name(context, op, each->call, is_built_in, depth + 1);
        }
    }
    return unknown;
}

static sb_code check_backward(const sb_context *context, const sb_op *op, bool is_built_in) {
    for (const sb_param *const *param = op->params; *param; param++) {
        const sb_backward *call = (*param)->backward;
        const char *unknown = call ? unknown_name(context, op, call, is_built_in, 0) : NULL;
        if (unknown) {
            return SB_FAIL(SB_BAD_VALUE, "%s: the backward pass of %s names %s, which is unknown",
                           op->name, (*param)->name, unknown);
        }
    }
    return SB_OK;
}

/* A job is laid out by the descriptor's flags, and another driver would misread it.
 * A chain's kernel always looks for bad results. */
static sb_code check_kernel_flags(const sb_op *op, const sb_kernel *kernel) {
    const uint32_t differing = op->form == SB_FORM_ELEMENTS ? op->flags ^ kernel->op_flags : 0;
    const char *flag = NULL;
    if (differing & SB_OP_CHAINED) {
        flag = "SB_OP_CHAINED, which goes with drivers/chain.h";
    } else if (differing & SB_OP_WIDE) {
        flag = "SB_OP_WIDE, which SB_OP_FLAGS must repeat";
    } else if ((differing & SB_OP_BAD_RESULTS) && !(op->flags & SB_OP_CHAINED)) {
        flag = "SB_OP_BAD_RESULTS, which SB_OP_FLAGS must repeat";
    }
    return flag ? SB_FAIL(SB_BAD_VALUE, "%s: its kernel and its descriptor disagree on %s",
                          op->name, flag)
                : SB_OK;
}

static sb_code add_kernel(sb_context *context, const sb_kernel *kernel) {
    if (!kernel || !SB_IS_READABLE(kernel, op_flags) || !kernel->op_name || !kernel->isa ||
        !kernel->entry || (kernel->bits != 32 && kernel->bits != 64)) {
        return SB_FAIL(SB_BAD_VALUE, "a kernel lacks its size, op, isa, width or entry");
    }
    sb_table_entry *entry = find_entry(context, kernel->op_name, kernel->op_version);
    if (!entry || entry->op->form != kernel->form) {
        return SB_FAIL(SB_BAD_VALUE, "%s: a kernel is for version %u, and no such op has its form",
                       kernel->op_name, kernel->op_version);
    }
    SB_TRY(check_kernel_flags(entry->op, kernel));
    if (find_kernel(entry, kernel->device_type, kernel->isa, kernel->bits)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: its %d-bit %s kernel is registered already",
                       kernel->op_name, kernel->bits, kernel->isa);
    }
    const sb_kernel **kernels =
        reallocarray(entry->kernels, entry->kernel_count + 1, sizeof(void *));
    if (!kernels) {
        return SB_FAIL(SB_NO_MEMORY, "%s: out of memory for the op table", kernel->op_name);
    }
    entry->kernels = kernels;
    kernels[entry->kernel_count++] = kernel;
    return SB_OK;
}

static sb_code check_backend(const sb_context *context, const sb_backend *backend) {
    if (!SB_IS_READABLE(backend, synchronize) || !backend->name || !backend->probe ||
        !backend->run || !backend->isa_list || !backend->isa_list[0]) {
        return SB_FAIL(SB_BAD_VALUE, "the backend lacks its size, name, isa list or a function");
    }
    if (sb_table_backend(context, backend->device_type)) {
        return SB_FAIL(SB_BAD_VALUE, "device type %d has a backend already", backend->device_type);
    }
    return SB_OK;
}

static sb_code add_all(sb_context *context, const sb_plugin *plugin, size_t *kernels_added) {
    if (plugin->backend) {
        SB_TRY(check_backend(context, plugin->backend));
    }
    for (size_t i = 0; i < plugin->op_count; i++) {
        SB_TRY(add_op(context, plugin->ops ? plugin->ops[i] : NULL));
    }
    for (size_t i = 0; i < plugin->op_count; i++) {
        SB_TRY(check_backward(context, plugin->ops[i], context->entry_count == plugin->op_count));
    }
    for (; *kernels_added < plugin->kernel_count; ++*kernels_added) {
        SB_TRY(add_kernel(context, plugin->kernels ? plugin->kernels[*kernels_added] : NULL));
    }
    return SB_OK;
}

void sb_table_truncate(sb_context *context, size_t entry_count) {
    while (context->entry_count > entry_count) {
        free(context->entries[--context->entry_count].kernels);
    }
}

sb_code sb_table_add(sb_context *context, const sb_plugin *plugin) {
    SB_HOLD(sb_table_lock);
    const size_t entries_before = context->entry_count;
    size_t kernels_added = 0;
    const sb_code code = add_all(context, plugin, &kernels_added);
    if (code != SB_OK) {
        while (kernels_added > 0) {
            const sb_kernel *kernel = plugin->kernels[--kernels_added];
            find_entry(context, kernel->op_name, kernel->op_version)->kernel_count--;
        }
        sb_table_truncate(context, entries_before);
    }
    return code;
}

const sb_kernel *sb_table_kernel(const sb_context *context, const sb_op *op,
                                 const sb_backend *backend, int32_t bits) {
    SB_HOLD(sb_table_lock);
    /* Every one-shot call comes here, so this search reads no descriptor. */
    const sb_table_entry *entry = context->entries, *end = entry + context->entry_count;
    while (entry < end && entry->op != op) {
        entry++;
    }
    size_t allowed = 1;
    while (backend->isa_list[allowed] && backend->isa_list[allowed - 1] != context->isa) {
        allowed++;
    }
    const sb_kernel *kernel = NULL;
    while (entry < end && !kernel && allowed > 0) {
        kernel = find_kernel(entry, backend->device_type, backend->isa_list[--allowed], bits);
    }
    return kernel;
}

sb_code sb_register_op(sb_context *context, const sb_op *op) {
    SB_REFUSE_NULL(context);
    return sb_table_add(context, &(sb_plugin){.ops = &op, .op_count = 1});
}

const sb_op *sb_get_op(sb_context *context, size_t index) {
    SB_HOLD(sb_table_lock);
    return context && index < context->entry_count ? context->entries[index].op : NULL;
}

static uint32_t default_version(const sb_context *context, const char *name) {
    uint32_t version = 1;
    for (size_t i = 0; i < context->entry_count; i++) {
        const sb_op *op = context->entries[i].op;
        if ((op->flags & SB_OP_DEFAULT) && op->version > version && strcmp(op->name, name) == 0) {
            version = op->version;
        }
    }
    return version;
}

sb_code sb_find_op(sb_context *context, const char *name, uint32_t version, const sb_op **op) {
    if (!context || !name || !op) {
        return SB_FAIL(SB_BAD_VALUE, "sb_find_op: context, name or op is NULL");
    }
    SB_HOLD(sb_table_lock);
    version = version ? version : default_version(context, name);
    const sb_table_entry *entry = find_entry(context, name, version);
    *op = entry ? entry->op : NULL;
    return entry ? SB_OK : SB_FAIL(SB_NOT_FOUND, "no op \"%s\" has version %u", name, version);
}
