#include "target.h"

#include <stdio.h>
#include <string.h>

#include "fatal.h"

sb_context *new_context(void) {
    sb_context *context = NULL;
    if (sb_context_create(&context) != SB_OK) {
        fatal("%s", sb_last_error());
    }
    return context;
}

bool get_backend(sb_context *context, size_t index, sb_backend_info *info) {
    info->struct_size = sizeof *info;
    return sb_get_backend(context, index, info) == SB_OK;
}

static const char *why_no_cuda(sb_context *context) {
    static sb_backend_info info;
    for (size_t i = 0; get_backend(context, i, &info); i++) {
        if (strcmp(info.name, "cuda") == 0) {
            return info.available ? NULL : info.detail;
        }
    }
    return "this build has no CUDA plugin";
}

bool open_target(const char *name, target *opened, const char **why) {
    const bool cuda = strcmp(name, "cuda") == 0;
    *opened = (target){.context = new_context(), .device = {cuda ? kDLCUDA : kDLCPU, 0}};
    (void)snprintf(opened->name, sizeof opened->name, "%s", name);
    if (cuda) {
        *why = why_no_cuda(opened->context);
    } else {
        *why = sb_set_isa(opened->context, name) == SB_OK ? NULL : sb_last_error();
    }
    if (*why) {
        close_target(opened);
    }
    return !*why;
}

size_t open_all_targets(target targets[MAX_TARGETS]) {
    sb_context *context = new_context();
    sb_backend_info info;
    const char *why = NULL;
    size_t count = 0;
    for (size_t i = 0; get_backend(context, i, &info); i++) {
        for (const char *const *isa = info.isa_list;
             info.device_type == kDLCPU && *isa && count < MAX_TARGETS - 1; isa++) {
            count += open_target(*isa, &targets[count], &why);
        }
    }
    sb_context_destroy(context);
    return count + open_target("cuda", &targets[count], &why);
}

void close_target(target *opened) {
    sb_context_destroy(opened->context);
    opened->context = NULL;
}
