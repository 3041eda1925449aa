#include "watch.h"

#include "command/calls/fatal.h"
#include "command/calls/memory.h"

void add_tensor(tensor_list *list, tensor *added) {
    for (int i = 0; i < list->count; i++) {
        if (list->items[i] == added) {
            return;
        }
    }
    if (added) {
        list->items[list->count++] = added;
    }
}

tensor_list list_tensors(const prepared_call *prepared) {
    const sb_call *call = &prepared->call;
    tensor_list list = {0};
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        add_tensor(&list, tensor_in(prepared->output_values[i]));
    }
    add_tensor(&list, (tensor *)call->status);
    list.written = list.count;
    add_tensor(&list, (tensor *)call->keys);
    add_tensor(&list, call->region ? (tensor *)call->region->shift : NULL);
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        add_tensor(&list, tensor_in(prepared->args[i]));
    }
    return list;
}

bool is_large(const shape *of) {
    double count = 1;
    for (int axis = 0; axis < of->rank; axis++) {
        count *= of->extents[axis] ? (double)of->extents[axis] : 1;
    }
    return count > MOST_ELEMENTS;
}

bool has_large(const tensor_list *list) {
    bool found = false;
    for (int i = 0; i < list->count; i++) {
        found |= is_large(&list->items[i]->shape);
    }
    return found;
}

void relabel(const tensor_list *list, DLDevice from, DLDevice to) {
    for (int i = 0; i < list->count; i++) {
        DLDevice *device = &list->items[i]->dl.device;
        *device = device->device_type == from.device_type ? to : *device;
    }
}

const tensor *lend_workspace(const target *on, sb_call *call, size_t size, uint8_t filler) {
    const tensor *workspace =
        new_tensor_in(LAYOUT_UNALIGNED, on->device, SB_UINT64, SHAPE((int64_t)(size + 7) / 8));
    device_fill(on->device, workspace->dl.data, filler, size);
    call->workspace = workspace->dl.data;
    call->workspace_size = size;
    return workspace;
}

static void replace_storage(tensor *of, char *storage) {
    of->dl.data = of->dl.data ? storage + ((char *)of->dl.data - of->storage) : NULL;
    of->storage = storage;
}

watch start_watch(const target *on, tensor_list tensors, const tensor *workspace) {
    watch run = {on, tensors, .workspace = workspace};
    for (int i = 0; i < tensors.count; i++) {
        tensor *each = tensors.items[i];
        char *copy = device_scratch(on->device, each->storage_size);
        device_write(on->device, copy, each->storage, each->storage_size);
        run.before[i] = each->storage;
        replace_storage(each, copy);
    }
    relabel(&tensors, HOST, on->device);
    return run;
}

static void fetch_tensors(const watch *run) {
    for (int i = 0; i < run->tensors.count; i++) {
        tensor *each = run->tensors.items[i];
        char *copy = device_scratch(HOST, each->storage_size);
        device_read(run->on->device, copy, each->storage, each->storage_size);
        replace_storage(each, copy);
    }
    relabel(&run->tensors, run->on->device, HOST);
}

/* A check that fails does so once: in the call, or else when the host waits. */
static bool fails_a_check(const watch *run, const sb_op *op, sb_code code) {
    const sb_code late = sb_synchronize(run->on->context);
    if (late != SB_OK && (late != SB_CHECK_FAILED || code == SB_CHECK_FAILED)) {
        fatal("%s returned %d, and waiting for it %d: %s", op->name, code, late, sb_last_error());
    }
    return code == SB_CHECK_FAILED || late == SB_CHECK_FAILED;
}

trial end_watch(const watch *run, const sb_op *op, sb_code code) {
    /* A failed check writes all that the call would without it. */
    trial result = {code == SB_CHECK_FAILED ? SB_OK : code, .tensors = run->tensors};
    result.ran = result.code == SB_OK || result.code == SB_INTERRUPTED;
    result.flagged = fails_a_check(run, op, code);
    fetch_tensors(run);
    for (int i = 0; i < run->tensors.count; i++) {
        const tensor *each = run->tensors.items[i];
        if (each->storage && memcmp(run->before[i], each->storage, each->storage_size) != 0 &&
            !(result.ran && i < run->tensors.written && guards_are_intact(each))) {
            fatal("%s returned %d, and wrote where it may not in tensor %d", op->name, code, i);
        }
    }
    if (!guards_are_intact(run->workspace)) {
        fatal("%s wrote outside its workspace", op->name);
    }
    return result;
}
