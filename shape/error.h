/* The thread's error message. */
#pragma once

#include <samebits/samebits.h>

enum { SB_MESSAGE_SIZE = 1024 };

/* Sets the message and returns `code`. The old message may be among the arguments. */
sb_code sb_fail(sb_code code, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

/* Use this where the code is a constant, so that static analysis can see what is returned. */
#define SB_FAIL(code, ...) (sb_fail(code, __VA_ARGS__), code)

#define SB_TRY(call)                                                                               \
    do {                                                                                           \
        const sb_code failure = (call);                                                            \
        if (failure != SB_OK) {                                                                    \
            return failure;                                                                        \
        }                                                                                          \
    } while (0)

/* A message that is built in pieces, and cut off where it grows too long. */
typedef struct sb_text {
    char text[SB_MESSAGE_SIZE];
} sb_text;

void sb_append(sb_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Uses the fewest digits that read back as `value`. */
void sb_append_real(sb_text *text, double value, bool is_float32);
