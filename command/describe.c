/* `samebits ops` and `samebits info`. */
#include <stdio.h>
#include <stdlib.h>

#include <samebits/types.h>

#include "command/calls/target.h"
#include "commands.h"

static void print_param(const sb_param *param) {
    printf("%s", param->name);
    if (param->flags & SB_PARAM_REQUIRED) {
        return;
    }
    if (param->flags & SB_PARAM_OPTIONAL) {
        printf("?");
    } else if (param->choices) {
        printf("=\"%s\"", param->choices[(int)param->default_value]);
    } else {
        printf("=%g", param->default_value);
    }
}

static void print_op(const sb_op *op) {
    const bool keyed = op->flags & SB_OP_KEYED;
    printf("%s(%s", op->name, keyed ? "key" : "");
    for (int i = 0; op->params[i]; i++) {
        printf("%s", keyed || i > 0 ? ", " : "");
        print_param(op->params[i]);
    }
    printf(")\n    %s\n    version %u;", op->summary, op->version);
    for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
        if (sb_type_in(type, op->types)) {
            printf(" %s", sb_describe_type(type)->name);
        }
    }
    printf("\n");
}

int list_ops(const char *unused) {
    (void)unused;
    sb_context *context = new_context();
    for (size_t i = 0; sb_get_op(context, i); i++) {
        print_op(sb_get_op(context, i));
    }
    sb_context_destroy(context);
    return EXIT_SUCCESS;
}

static void print_backend(const sb_backend_info *info) {
    printf("%s: %s%s\n", info->name, info->available ? "" : "not available: ", info->detail);
    if (info->available && info->device_type == kDLCPU) {
        printf("    instruction sets:");
        for (const char *const *isa = info->isa_list; *isa; isa++) {
            printf(" %s%s", *isa, *isa == info->isa ? " (in use)" : "");
        }
        printf("\n");
    }
}

int show_backends(const char *unused) {
    (void)unused;
    sb_context *context = new_context();
    sb_backend_info info;
    size_t count = 0;
    printf("samebits %s\n", sb_version());
    for (; get_backend(context, count, &info); count++) {
        print_backend(&info);
    }
    if (count == 0) {
        printf("no backend: samebits/ beside the library and SAMEBITS_PLUGIN_PATH hold none\n");
    }
    sb_context_destroy(context);
    return EXIT_SUCCESS;
}
