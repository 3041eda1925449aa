#include "context.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sized.h"

enum { MAX_THREADS = 1024 };

SB_DECLARE_LIST(sb_ops, sb_op);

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

static sb_code fill_context(sb_context *context) {
    const sb_plugin built_in = {
        .name = "libsamebits", .ops = SB_LIST_ITEMS(sb_ops), .op_count = SB_LIST_COUNT(sb_ops)};
    SB_TRY(sb_table_add(context, &built_in, NULL));
    SB_TRY(sb_load_default_plugins(context));
    return apply_environment(context);
}

sb_code sb_context_create(sb_context **context) {
    if (!context) {
        return SB_FAIL(SB_BAD_VALUE, "sb_context_create: context is NULL");
    }
    *context = calloc(1, sizeof **context);
    if (!*context) {
        return SB_FAIL(SB_NO_MEMORY, "sb_context_create: out of memory");
    }
    const sb_code code = fill_context(*context);
    if (code != SB_OK) {
        sb_context_destroy(*context);
        *context = NULL;
    }
    return code;
}

void sb_context_destroy(sb_context *context) {
    if (context) {
        sb_unload_plugins(context);
        sb_table_free(context);
        free(context);
    }
}

sb_threading sb_threading_of(sb_context *context) {
    sb_lock(SB_TABLE_LOCK);
    const sb_threading threading = context->threading;
    sb_unlock(SB_TABLE_LOCK);
    return threading;
}

sb_code sb_set_threads(sb_context *context, int32_t threads) {
    if (!context) {
        return SB_FAIL(SB_BAD_VALUE, "sb_set_threads: context is NULL");
    }
    if (threads < 0 || threads > MAX_THREADS) {
        return SB_FAIL(SB_BAD_VALUE, "set_threads: threads is %d; needs 0 (all CPUs) to %d",
                       threads, MAX_THREADS);
    }
    threads = threads ? threads : usable_cpus();
    sb_lock(SB_TABLE_LOCK);
    context->threading.threads = threads;
    sb_unlock(SB_TABLE_LOCK);
    return SB_OK;
}

sb_code sb_set_parallel_for(sb_context *context, sb_parallel_for *run, void *host) {
    if (!context) {
        return SB_FAIL(SB_BAD_VALUE, "sb_set_parallel_for: context is NULL");
    }
    sb_lock(SB_TABLE_LOCK);
    context->threading.parallel_for = run;
    context->threading.parallel_host = host;
    sb_unlock(SB_TABLE_LOCK);
    return SB_OK;
}

sb_code sb_set_isa(sb_context *context, const char *isa) {
    if (!context) {
        return SB_FAIL(SB_BAD_VALUE, "sb_set_isa: context is NULL");
    }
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
    sb_lock(SB_TABLE_LOCK);
    context->isa = *listed;
    sb_unlock(SB_TABLE_LOCK);
    return SB_OK;
}

/* Modules that only bring ops are not backends. */
const sb_module *sb_backend_module(sb_context *context, size_t index) {
    const sb_module *found = NULL;
    sb_lock(SB_TABLE_LOCK);
    for (size_t i = 0; !found && i < context->modules.count; i++) {
        const sb_module *module = context->modules.items[i];
        found = (!module->plugin || module->plugin->backend) && index-- == 0 ? module : NULL;
    }
    sb_unlock(SB_TABLE_LOCK);
    return found;
}

sb_code sb_get_backend(sb_context *context, size_t index, sb_backend_info *info) {
    static const char *const no_isa[] = {NULL};
    if (!context || !info || !SB_IS_WHOLE(info, detail)) {
        return SB_FAIL(SB_BAD_VALUE, "sb_get_backend: needs a context, and info with struct_size");
    }
    const sb_module *module = sb_backend_module(context, index);
    sb_lock(SB_TABLE_LOCK);
    const char *chosen = context->isa;
    sb_unlock(SB_TABLE_LOCK);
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
    for (const char *const *isa = backend->isa_list; *isa && !(chosen && info->isa == chosen);
         isa++) {
        info->isa = *isa;
    }
    return SB_OK;
}
