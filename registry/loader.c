/* Finds plugins and opens them with libltdl, which is not thread-safe: see SB_LOADER_LOCK. */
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

static sb_code open_library(const char *path, sb_module *module) {
    const char *fault = sb_fault_of_elf_file(path);
    if (fault) {
        return SB_FAIL(SB_PLUGIN_ERROR, "%s", fault);
    }
    if (lt_dlinit() != 0) {
        return SB_FAIL(SB_PLUGIN_ERROR, "libltdl did not start: %s", lt_dlerror());
    }
    module->handle = lt_dlopen(path);
    if (!module->handle) {
        const sb_code code = report_open_failure(path);
        lt_dlexit();
        return code;
    }
    return SB_OK;
}

static void close_library(sb_module *module) {
    if (module->handle) {
        lt_dlclose(module->handle);
        lt_dlexit();
        module->handle = NULL;
    }
}

static bool is_loaded(const sb_context *context, const void *handle) {
    for (size_t i = 0; i < context->modules.count; i++) {
        if (((const sb_module *)context->modules.items[i])->handle == handle) {
            return true;
        }
    }
    return false;
}

static sb_code adopt(sb_context *context, const char *path, sb_module *module) {
    char absolute[PATH_MAX];
    if (!realpath(path, absolute)) {
        return SB_FAIL(SB_PLUGIN_ERROR, "%s", strerror(errno));
    }
    SB_TRY(open_library(absolute, module));
    if (is_loaded(context, module->handle)) {
        return SB_FAIL(SB_PLUGIN_ERROR, "it is loaded already");
    }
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
    if (plugin->abi > SB_PLUGIN_ABI) {
        return SB_FAIL(SB_PLUGIN_ERROR, "it is too new: its plugin ABI is %u and ours is %d",
                       plugin->abi, SB_PLUGIN_ABI);
    }
    if (plugin->abi > 0 && plugin->abi < SB_PLUGIN_ABI) {
        return SB_FAIL(SB_PLUGIN_ERROR,
                       "it was built for an older samebits: its plugin ABI is %u and ours is %d; "
                       "rebuild it against this release",
                       plugin->abi, SB_PLUGIN_ABI);
    }
    if (plugin->abi == 0 || !SB_IS_READABLE(plugin, backend)) {
        return SB_FAIL(SB_PLUGIN_ERROR, "its sb_plugin lacks its struct_size or abi");
    }
    module->plugin = plugin;
    return sb_table_add(context, plugin, module);
}

/* With `remember`, a failure is kept for sb_get_backend and is no error. */
static sb_code load(sb_context *context, const char *path, bool remember) {
    sb_module *module = calloc(1, sizeof *module);
    if (!module) {
        return SB_FAIL(SB_NO_MEMORY, "plugin %s: out of memory", path);
    }
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    (void)snprintf(module->name, sizeof module->name, "%.*s", (int)strcspn(file, "."), file);

    sb_lock(SB_LOADER_LOCK);
    sb_code code = adopt(context, path, module);
    if (code != SB_OK) {
        code = sb_fail(code == SB_NO_MEMORY ? code : SB_PLUGIN_ERROR, "plugin %s did not load: %s",
                       path, sb_last_error());
        module->plugin = NULL;
        close_library(module);
    }
    if (code == SB_PLUGIN_ERROR && remember) {
        sb_append(&module->failure, "%s", sb_last_error());
        code = sb_table_add(context, &(sb_plugin){0}, module);
    }
    sb_unlock(SB_LOADER_LOCK);
    if (code != SB_OK) {
        free(module);
    }
    return code; /* NOLINT(clang-analyzer-unix.Malloc): the table keeps the module */
}

sb_code sb_load_plugin(sb_context *context, const char *path) {
    if (!context || !path) {
        return SB_FAIL(SB_BAD_VALUE, "sb_load_plugin: context or path is NULL");
    }
    return load(context, path, false);
}

static int is_plugin_file(const struct dirent *file) {
    const char *suffix = strrchr(file->d_name, '.');
    return suffix && suffix != file->d_name && strcmp(suffix, ".so") == 0;
}

/* As with PATH, a file hides those of its name in later folders. */
static bool is_hidden(const sb_context *context, const char *file) {
    for (size_t i = 0; i < context->modules.count; i++) {
        const char *name = ((const sb_module *)context->modules.items[i])->name;
        if (strncmp(file, name, strlen(name)) == 0 && strcmp(file + strlen(name), ".so") == 0) {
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

/* SAMEBITS_PLUGIN_PATH, then samebits/ beside this library, so that an install can move. */
sb_code sb_load_default_plugins(sb_context *context) {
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
    sb_lock(SB_LOADER_LOCK);
    while (context->modules.count > 0) {
        sb_module *module = context->modules.items[--context->modules.count];
        close_library(module);
        free(module);
    }
    free(context->modules.items);
    sb_unlock(SB_LOADER_LOCK);
}
