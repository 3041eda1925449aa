#include "context.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sized.h"

enum { MAX_THREADS = 1024 };

static int32_t usable_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

static sb_code apply_environment(sb_context *context) {
    const char *threads = getenv("SAMEBITS_THREADS");
    char *end = NULL;
    const long count = threads ? strtol(threads, &end, 10) : 0;
    if ((threads && *end) || count < 0 || count > MAX_THREADS) {
        return SB_FAIL(SB_BAD_VALUE, "SAMEBITS_THREADS is \"%s\"; needs an integer from 0 to %d",
                       threads, MAX_THREADS);
    }
    SB_TRY(sb_set_threads(context, (int32_t)count));
    const char *isa = getenv("SAMEBITS_ISA");
    if (isa && *isa && sb_set_isa(context, isa) != SB_OK) {
        return SB_FAIL(SB_BAD_VALUE, "SAMEBITS_ISA: %s", sb_last_error());
    }
    return SB_OK;
}

sb_code sb_context_create(sb_context **context) {
    SB_REFUSE_NULL(context);
    *context = calloc(1, sizeof **context);
    if (!*context) {
        return SB_FAIL(SB_NO_MEMORY, "sb_context_create: out of memory");
    }
    sb_code code = sb_load_defaults(*context);
    code = code == SB_OK ? apply_environment(*context) : code;
    if (code != SB_OK) {
        sb_context_destroy(*context);
        *context = NULL;
    }
    return code;
}

void sb_context_destroy(sb_context *context) {
    if (context) {
        sb_unload_plugins(context);
        sb_table_truncate(context, 0);
        free(context->entries);
        free(context->spare_workspace);
        free(context);
    }
}

sb_code sb_set_threads(sb_context *context, int32_t threads) {
    SB_REFUSE_NULL(context);
    if (threads < 0 || threads > MAX_THREADS) {
        return SB_FAIL(SB_BAD_VALUE, "set_threads: threads is %d; needs 0 (all CPUs) to %d",
                       threads, MAX_THREADS);
    }
    context->threads = threads ? threads : usable_cpus();
    return SB_OK;
}

sb_code sb_set_parallel_for(sb_context *context, sb_parallel_for *run, void *host) {
    SB_REFUSE_NULL(context);
    SB_HOLD(sb_table_lock);
    context->parallel_for = run;
    context->parallel_host = host;
    return SB_OK;
}

sb_code sb_set_isa(sb_context *context, const char *isa) {
    SB_REFUSE_NULL(context);
    const sb_backend *cpu = sb_table_backend(context, kDLCPU);
    if (!cpu) {
        return SB_NOT_FOUND;
    }
    sb_text known = {""};
    const char *const *listed = cpu->isa_list;
    for (; *listed && !(isa && strcmp(*listed, isa) == 0); listed++) {
        sb_append(&known, "%s%s", *known.text ? ", " : "", *listed);
    }
    if (isa && !*listed) {
        return SB_FAIL(SB_BAD_VALUE, "set_isa: isa is \"%s\"; needs one that this CPU runs: %s",
                       isa, known.text);
    }
    context->isa = *listed;
    return SB_OK;
}

sb_code sb_get_backend(sb_context *context, size_t index, sb_backend_info *info) {
    static const char *const no_isa[] = {NULL};
    if (!context || !info || !SB_IS_WHOLE(info, detail)) {
        return SB_FAIL(SB_BAD_VALUE, "sb_get_backend: needs a context, and info with struct_size");
    }
    const sb_module *module = context->modules;
    /* Modules that only bring ops are not backends. */
    for (size_t seen = 0;
         module && ((module->plugin && !module->plugin->backend) || seen++ < index);) {
        module = module->next;
    }
    if (!module) {
        return SB_FAIL(SB_NOT_FOUND, "sb_get_backend: there is no backend number %zu", index);
    }
    *info = (sb_backend_info){info->struct_size, .name = module->name, .isa_list = no_isa};
    if (!module->plugin) {
        (void)snprintf(info->detail, sizeof info->detail, "%.*s", (int)sizeof info->detail - 1,
                       module->failure.text);
        return SB_OK;
    }
    const sb_backend *backend = module->plugin->backend;
    info->name = backend->name;
    info->device_type = backend->device_type;
    info->available = backend->probe(info->detail, sizeof info->detail);
    info->isa_list = backend->isa_list;
    for (const char *const *isa = backend->isa_list;
         *isa && (!info->isa || info->isa != context->isa); isa++) {
        info->isa = *isa;
    }
    return SB_OK;
}
