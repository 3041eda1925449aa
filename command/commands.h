/* The subcommands. Each takes its one argument or NULL, and returns the exit status. */
#pragma once

int list_ops(const char *unused);
int show_backends(const char *unused);
int check_hashes(const char *path);
int print_golden(const char *op_name);
