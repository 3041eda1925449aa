/* A look at a plugin's file before the dynamic linker gets it. */
#pragma once

/* NULL, or why the file is no whole shared library. */
const char *sb_fault_of_elf_file(const char *path);
