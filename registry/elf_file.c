/* dlopen maps a truncated library and then dies of SIGBUS, and waits for ever on a pipe. */
#include "elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *fault_of_open_file(int file) {
    struct stat status;
    ElfW(Ehdr) header;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        return "it is not a regular file";
    }
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr))) {
        return "it is not a shared library for this machine";
    }
    const size_t size = (size_t)status.st_size;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
                sizeof segment ||
            segment.p_offset > size || segment.p_filesz > size - segment.p_offset) {
            return "the file is truncated";
        }
    }
    return NULL;
}

const char *sb_fault_of_elf_file(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return strerror(errno);
    }
    const char *fault = fault_of_open_file(file);
    close(file);
    return fault;
}
