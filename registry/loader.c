/* Finds plugins and opens them with libltdl, which is not thread-safe: see sb_loader_lock. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <ltdl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "context.h"
#include "elf_file.h"
#include "sized.h"

SB_DECLARE_LIST(sb_ops, sb_op);

static const sb_host host = {sizeof host, SB_PLUGIN_ABI, sb_fail};

/* libltdl says "file not found" of nearly everything, so ask the dynamic linker. */
static sb_code report_open_failure(const char *path) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const sb_code code =
        SB_FAIL(SB_PLUGIN_ERROR, "%s",
                handle ? "libltdl failed to open it, as it does without memory" : dlerror());
    if (handle) {
        dlclose(handle);
    }
    return code;
}

static sb_code open_library(const sb_context *context, const char *path, sb_module *module) {
    char absolute[PATH_MAX];
    const char *fault = realpath(path, absolute) ? sb_fault_of_elf_file(absolute) : strerror(errno);
    if (fault) {
        return SB_FAIL(SB_PLUGIN_ERROR, "%s", fault);
    }
    module->handle = lt_dlopen(absolute);
    for (const sb_module *other = context->modules; module->handle && other; other = other->next) {
        if (other->handle == module->handle) {
            return SB_FAIL(SB_PLUGIN_ERROR, "it is loaded already");
        }
    }
    return module->handle ? SB_OK : report_open_failure(absolute);
}

static sb_code adopt(sb_context *context, const char *path, sb_module *module) {
    SB_TRY(open_library(context, path, module));
    __typeof__(sb_plugin_entry) *entry = NULL;
    *(void **)&entry = lt_dlsym(module->handle, "sb_plugin_entry");
    if (!entry) {
        return SB_FAIL(SB_PLUGIN_ERROR, "it is no samebits plugin: it lacks sb_plugin_entry");
    }
    sb_fail(SB_PLUGIN_ERROR, "it refused to start");
    const sb_plugin *plugin = entry(&host);
    if (!plugin) {
        return SB_PLUGIN_ERROR;
    }
    if (plugin->abi > 0 && plugin->abi != SB_PLUGIN_ABI) {
        return SB_FAIL(
            SB_PLUGIN_ERROR,
            "it %s: its plugin ABI is %u and ours is %d; rebuild it against this release",
            plugin->abi > SB_PLUGIN_ABI ? "is too new" : "was built for an older samebits",
            plugin->abi, SB_PLUGIN_ABI);
    }
    if (plugin->abi == 0 || !SB_IS_READABLE(plugin, backend)) {
        return SB_FAIL(SB_PLUGIN_ERROR, "its sb_plugin lacks its struct_size or abi");
    }
    SB_TRY(sb_table_add(context, plugin));
    module->plugin = plugin;
    return SB_OK;
}

/* With `remember`, a failure is kept for sb_get_backend and is no error. */
static sb_code load(sb_context *context, const char *path, bool remember) {
    sb_module *module = calloc(1, sizeof *module);
    if (!module) {
        return SB_FAIL(SB_NO_MEMORY, "plugin %s: out of memory", path);
    }
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    (void)snprintf(module->name, sizeof module->name, "%.*s", (int)strcspn(file, "."), file);
    const sb_code code = adopt(context, path, module);
    if (code != SB_OK) {
        sb_append(&module->failure, "plugin %s did not load: %s", path, sb_last_error());
        lt_dlclose(module->handle); /* which ignores NULL */
        module->handle = NULL;
    }
    if (code == SB_NO_MEMORY || (code != SB_OK && !remember)) {
        sb_fail(code, "%s", module->failure.text);
        free(module);
        return code == SB_NO_MEMORY ? code : SB_PLUGIN_ERROR;
    }
    sb_module *_Atomic *end = &context->modules;
    while (*end) {
        end = &(*end)->next;
    }
    *end = module;
    return SB_OK;
}

sb_code sb_load_plugin(sb_context *context, const char *path) {
    SB_REFUSE_NULL(context);
    SB_REFUSE_NULL(path);
    SB_HOLD(sb_loader_lock);
    return load(context, path, false);
}

static int is_plugin_file(const struct dirent *file) {
    const char *suffix = strrchr(file->d_name, '.');
    return suffix && suffix != file->d_name && strcmp(suffix, ".so") == 0;
}

/* As with PATH, a file hides those of its name in later folders. */
static bool is_hidden(const sb_context *context, const char *file) {
    for (const sb_module *module = context->modules; module; module = module->next) {
        const size_t length = strlen(module->name);
        if (strncmp(file, module->name, length) == 0 && strcmp(file + length, ".so") == 0) {
            return true;
        }
    }
    return false;
}

/* A folder that cannot be read holds no plugins. */
static sb_code load_folder(sb_context *context, const char *folder) {
    struct dirent **files = NULL;
    const int count = scandir(folder, &files, is_plugin_file, alphasort);
    sb_code code = SB_OK;
    if (count < 0 && errno == ENOMEM) {
        code = SB_FAIL(SB_NO_MEMORY, "out of memory to list %s", folder);
    }
    for (int i = 0; i < count; i++) {
        char path[2 * PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s", folder, files[i]->d_name);
        if (code == SB_OK && !is_hidden(context, files[i]->d_name)) {
            code = load(context, path, true);
        }
        free(files[i]);
    }
    free(files);
    return code;
}

/* samebits/ beside this library; empty if that cannot be found. */
static char own_folder[PATH_MAX + sizeof "/samebits"];

/* As the library is opened, since its path may be relative to that moment's working directory. */
__attribute__((constructor)) static void find_own_folder(void) {
    Dl_info library;
    if (dladdr(&host, &library) && realpath(library.dli_fname, own_folder)) {
        memcpy(strrchr(own_folder, '/'), "/samebits", sizeof "/samebits");
    } else {
        own_folder[0] = '\0';
    }
}

/* The built-in ops, SAMEBITS_PLUGIN_PATH, then samebits/ beside this library, so that an install
 * can move. */
sb_code sb_load_defaults(sb_context *context) {
    SB_HOLD(sb_loader_lock);
    if (lt_dlinit() != 0) {
        return SB_FAIL(SB_PLUGIN_ERROR, "libltdl did not start: %s", lt_dlerror());
    }
    const sb_plugin built_in = {.ops = SB_LIST_ITEMS(sb_ops), .op_count = SB_LIST_COUNT(sb_ops)};
    SB_TRY(sb_table_add(context, &built_in));
    char folder[PATH_MAX];
    const char *rest = secure_getenv("SAMEBITS_PLUGIN_PATH");
    while (rest && *rest) {
        const size_t length = strcspn(rest, ":");
        if (length > 0 && length < PATH_MAX) {
            (void)snprintf(folder, sizeof folder, "%.*s", (int)length, rest);
            SB_TRY(load_folder(context, folder));
        }
        rest += length + (rest[length] == ':');
    }
    return load_folder(context, own_folder);
}

void sb_unload_plugins(sb_context *context) {
    SB_HOLD(sb_loader_lock);
    while (context->modules) {
        sb_module *module = context->modules;
        context->modules = module->next;
        lt_dlclose(module->handle);
        free(module);
    }
    lt_dlexit();
}
