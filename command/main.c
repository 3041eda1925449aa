/* The command `samebits`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <samebits/samebits.h>

#include "command/calls/fatal.h"
#include "commands.h"

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: samebits COMMAND\n"
    "\n"
    "  ops           list the ops\n"
    "  info          show each backend, or why it did not load\n"
    "  check [FILE]  run every op on every backend and instruction set, and compare with the\n"
    "                golden hashes; or only the ops in FILE, with its hashes. Exit with 1 on a\n"
    "                difference\n"
    "  golden OP     print an op's golden hashes, made anew by the scalar build\n"
    "  --version     print the library's version\n"
    "  --help        print this\n"
    "\n"
    "The library reads SAMEBITS_ISA, SAMEBITS_THREADS and SAMEBITS_PLUGIN_PATH.\n";

static int print_usage(const char *unused) {
    (void)unused;
    printf("%s", usage);
    return EXIT_SUCCESS;
}

static int print_version(const char *unused) {
    (void)unused;
    printf("samebits %s\n", sb_version());
    return EXIT_SUCCESS;
}

static const struct {
    const char *name;
    int fewest_arguments, most_arguments;
    int (*run)(const char *argument);
} commands[] = {{"ops", 0, 0, list_ops},           {"info", 0, 0, show_backends},
                {"check", 0, 1, check_hashes},     {"golden", 1, 1, print_golden},
                {"--help", 0, 0, print_usage},     {"-h", 0, 0, print_usage},
                {"--version", 0, 0, print_version}};

static int refuse(const char *command, const char *fault) {
    (void)fprintf(stderr, "samebits: %s: %s\n\n%s", command, fault, usage);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        (void)fputs(usage, stderr);
        return EXIT_USAGE;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(argv[1], commands[i].name) != 0) {
            continue;
        }
        if (argc - 2 < commands[i].fewest_arguments || argc - 2 > commands[i].most_arguments) {
            return refuse(argv[1], argc > 2 ? "too many arguments" : "its argument is missing");
        }
        const int status = commands[i].run(argv[2]);
        if (fflush(stdout) != 0 || ferror(stdout)) {
            fatal("cannot write to the standard output");
        }
        return status;
    }
    return refuse(argv[1], "there is no such command");
}
