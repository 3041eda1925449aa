/* A look at a plugin's file before the dynamic linker gets it. */
#ifndef SAMEBITS_REGISTRY_ELF_FILE_H
#define SAMEBITS_REGISTRY_ELF_FILE_H

/* NULL, or why the file is no whole shared library. */
const char *sb_fault_of_elf_file(const char *path);

#endif
