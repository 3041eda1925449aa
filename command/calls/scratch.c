#include "scratch.h"

#include <stdlib.h>

#include "fatal.h"
#include "memory.h"

typedef struct block {
    struct block *older;
    DLDevice device;
    char *memory;
} block;

static _Thread_local block *newest;
static _Thread_local size_t block_count;

static char *keep(DLDevice device, char *memory) {
    block *added = allocate(sizeof *added);
    *added = (block){newest, device, memory};
    newest = added;
    block_count++;
    return memory;
}

void *scratch(size_t bytes) {
    return keep(HOST, allocate(bytes));
}

char *device_scratch(DLDevice device, size_t bytes) {
    return keep(device, device_allocate(device, bytes));
}

size_t scratch_mark(void) {
    return block_count;
}

void release_scratch(size_t mark) {
    for (; block_count > mark; block_count--) {
        block *released = newest;
        newest = released->older;
        device_free(released->device, released->memory);
        free(released);
    }
}
