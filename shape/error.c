#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char last_error[SB_MESSAGE_SIZE];

const char *sb_last_error(void) {
    return last_error;
}

sb_code sb_fail(sb_code code, const char *format, ...) {
    char message[SB_MESSAGE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, sizeof message);
    return code;
}

void sb_append(sb_text *text, const char *format, ...) {
    const size_t used = strlen(text->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text->text + used, sizeof text->text - used, format, arguments);
    va_end(arguments);
}

void sb_append_real(sb_text *text, double value, bool is_float32) {
    char digits[32];
    for (int count = 6; count <= 17; count++) {
        (void)snprintf(digits, sizeof digits, "%.*g", count, value);
        const double read = strtod(digits, NULL);
        if ((is_float32 ? (double)(float)read : read) == value) {
            break;
        }
    }
    sb_append(text, "%s", digits);
}
