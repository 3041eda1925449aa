/* `samebits check` and `samebits golden`. A golden file has a line for each version and dtype of an
 * op: its name, the version, the dtype, and the hash of its examples. */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "command/calls/fatal.h"
#include "command/calls/request.h"
#include "commands.h"
#include "hash.h"

/* All of the golden.txt files. */
static const char embedded_hashes[] = ""
#include "command/golden.inc"
    ;

typedef enum { EQUAL, NO_KERNEL, WRONG } verdict;

static bool is_built_in(const sb_op *op) {
    Dl_info own, library;
    return dladdr(op, &own) && dladdr(sb_version(), &library) && own.dli_fbase == library.dli_fbase;
}

typedef struct {
    char text[128];
} line_start;

static line_start start_of_line(const sb_op *op, sb_type type) {
    line_start start;
    (void)snprintf(start.text, sizeof start.text, "%s %u %s ", op->name, op->version,
                   sb_describe_type(type)->name);
    return start;
}

/* Returns the rest of the first line that has this start, or NULL. */
static const char *find_line(const char *hashes, line_start start) {
    for (const char *at = hashes; (at = strstr(at, start.text)); at++) {
        if (at == hashes || at[-1] == '\n') {
            return at + strlen(start.text);
        }
    }
    return NULL;
}

static bool find_hash(const char *hashes, const sb_op *op, sb_type type, uint64_t *hash) {
    const char *rest = find_line(hashes, start_of_line(op, type));
    *hash = rest ? strtoull(rest, NULL, 16) : 0;
    return rest != NULL;
}

/* With a golden file, only the ops that it names are checked. */
static bool is_asked_for(const char *hashes, const sb_op *op) {
    line_start start;
    (void)snprintf(start.text, sizeof start.text, "%s %u ", op->name, op->version);
    return hashes == embedded_hashes || find_line(hashes, start);
}

/* A plugin's op may lack kernels for a target. If it has no hashes, it is compared with the
 * reference target. */
static verdict judge(const char *hashes, const target *reference, const target *on, const sb_op *op,
                     sb_type type) {
    uint64_t expected = 0, got = 0;
    if (!find_hash(hashes, op, type, &expected) &&
        (is_built_in(op) || hash_examples(reference, op, type, &expected) != SB_OK)) {
        printf("%s%s: no golden hash\n", start_of_line(op, type).text, on->name);
        return WRONG;
    }
    const sb_code code = hash_examples(on, op, type, &got);
    if (code == SB_NOT_FOUND && !is_built_in(op)) {
        return NO_KERNEL;
    }
    if (code != SB_OK) {
        printf("%s%s: %s\n", start_of_line(op, type).text, on->name, sb_last_error());
        return WRONG;
    }
    if (got != expected) {
        printf("%s%s: DIFFERS: %016" PRIx64 ", not %016" PRIx64 "\n", start_of_line(op, type).text,
               on->name, got, expected);
    }
    return got == expected ? EQUAL : WRONG;
}

static bool check_target(const char *hashes, const target *reference, const target *on) {
    int equal = 0, without_kernel = 0, wrong = 0;
    const sb_op *op = NULL;
    for (size_t i = 0; (op = sb_get_op(on->context, i)); i++) {
        for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
            if (sb_type_in(type, op->types) && is_asked_for(hashes, op)) {
                const verdict found = judge(hashes, reference, on, op, type);
                ++*(found == EQUAL ? &equal : found == NO_KERNEL ? &without_kernel : &wrong);
            }
        }
    }
    printf("%-7s %s: %d of %d hashes match", on->name, wrong ? "FAILED" : "ok", equal,
           equal + wrong);
    if (without_kernel > 0) {
        printf("; %d more have no kernel here", without_kernel);
    }
    printf("\n");
    return wrong == 0;
}

static char *read_text(const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t room = 0;
    if (!file || getdelim(&text, &room, '\0', file) < 0) {
        fatal("%s: %s", path, file && feof(file) ? "the file is empty" : strerror(errno));
    }
    (void)fclose(file);
    return text;
}

/* Every op that a file names must exist, or the check would pass when a plugin had not loaded. */
static void require_ops(const char *path, const char *hashes, sb_context *context) {
    bool names_any = false;
    for (const char *line = hashes; *(line += strspn(line, "\n")); line += strcspn(line, "\n")) {
        if (*line == '#') {
            continue;
        }
        line_start name;
        const size_t length = strcspn(line, " \n");
        const sb_op *op = NULL;
        (void)snprintf(name.text, sizeof name.text, "%.*s", (int)length, line);
        if (sb_find_op(context, name.text, (uint32_t)strtoul(line + length, NULL, 10), &op) !=
            SB_OK) {
            fatal("%s: %s; `samebits info` shows plugins that did not load", path, sb_last_error());
        }
        names_any |= is_asked_for(hashes, op);
    }
    if (!names_any) {
        fatal("%s: the file holds no hash", path);
    }
}

static void report_absent_backends(sb_context *context) {
    sb_backend_info info;
    for (size_t i = 0; get_backend(context, i, &info); i++) {
        if (!info.available) {
            printf("%-7s skipped: %s\n", info.name, info.detail);
        }
    }
}

static bool is_left_out(const target *on) {
    const char *isa = getenv("SAMEBITS_ISA");
    return on->device.device_type == kDLCPU && isa && *isa && strcmp(isa, on->name) != 0;
}

int check_hashes(const char *path) {
    char *own_hashes = path ? read_text(path) : NULL;
    target targets[MAX_TARGETS];
    const size_t count = open_all_targets(targets);
    if (count == 0) {
        fatal("no backend works; `samebits info` says why");
    }
    if (own_hashes) {
        require_ops(path, own_hashes, targets->context);
    }
    bool passed = true;
    for (size_t i = 0; i < count; i++) {
        if (is_left_out(&targets[i])) {
            printf("%-7s skipped: SAMEBITS_ISA names another\n", targets[i].name);
        } else {
            passed &= check_target(own_hashes ? own_hashes : embedded_hashes, targets, &targets[i]);
        }
    }
    report_absent_backends(targets->context);
    for (size_t i = 0; i < count; i++) {
        close_target(&targets[i]);
    }
    free(own_hashes);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void print_hashes(const target *on, const sb_op *op) {
    for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
        uint64_t hash = 0;
        if (!sb_type_in(type, op->types)) {
            continue;
        }
        if (hash_examples(on, op, type, &hash) != SB_OK) {
            fatal("%s", sb_last_error());
        }
        printf("%s%016" PRIx64 "\n", start_of_line(op, type).text, hash);
    }
}

int print_golden(const char *op_name) {
    target scalar;
    const char *why = NULL;
    const sb_op *op = NULL;
    if (!open_target("scalar", &scalar, &why) ||
        sb_find_op(scalar.context, op_name, 1, &op) != SB_OK) {
        fatal("%s", sb_last_error());
    }
    printf("# Made by: samebits golden %s\n", op->name);
    do {
        print_hashes(&scalar, op);
    } while (sb_find_op(scalar.context, op_name, op->version + 1, &op) == SB_OK);
    close_target(&scalar);
    return EXIT_SUCCESS;
}
