/* The subcommands. Each takes its one argument or NULL, and returns the exit status. */
#ifndef SAMEBITS_COMMAND_COMMANDS_H
#define SAMEBITS_COMMAND_COMMANDS_H

int list_ops(const char *unused);
int show_backends(const char *unused);
int check_hashes(const char *path);
int print_golden(const char *op_name);

#endif
