/* The end of a program that cannot go on. The library never does this; its command and tests do. */
#pragma once

#include <stddef.h>

_Noreturn void fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* malloc that never gives NULL. */
void *allocate(size_t bytes);
