#include "axes.h"

#include <string.h>

enum { LARGEST_NUMBER = 1 << 24 };

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_in_name(char letter) {
    return (letter >= 'a' && letter <= 'z') || letter == '_' || is_digit(letter);
}

/* These two parsers return the rest of the text, or NULL if it is malformed. */
static const char *parse_number(const char *text, int32_t *number) {
    const char *rest = text;
    for (; is_digit(*rest) && *number <= LARGEST_NUMBER; rest++) {
        *number = *number * 10 + (*rest - '0');
    }
    return rest > text && *number <= LARGEST_NUMBER ? rest : NULL;
}

static const char *parse_item(const char *text, sb_axis_item *item) {
    *item = (sb_axis_item){"", SB_AXIS_NAMED};
    if (*text == '*' || (*text == '.' && strncmp(text, "...", 3) == 0)) {
        item->kind = *text == '*' ? SB_AXIS_OWN : SB_AXIS_ELLIPSIS;
        return text + (*text == '*' ? 1 : 3);
    }
    if (is_digit(*text)) {
        item->kind = SB_AXIS_CONSTANT;
        return parse_number(text, &item->offset);
    }
    int length = 0;
    for (; is_in_name(*text) && length < SB_MAX_DIM_NAME - 1; text++) {
        item->name[length++] = *text;
    }
    item->may_broadcast = *text == '?';
    item->may_split = *text == '/';
    return length == 0    ? NULL
           : *text == '+' ? parse_number(text + 1, &item->offset)
                          : text + (item->may_broadcast || item->may_split);
}

bool sb_parse_axes(const char *text, sb_axis_list *list) {
    list->count = 0;
    list->variadic = -1;
    while (text && *text) {
        if (list->count == SB_MAX_AXIS_ITEMS || (list->count > 0 && *text++ != ',')) {
            return false;
        }
        sb_axis_item *item = &list->items[list->count];
        text = parse_item(text, item);
        const bool is_variadic = item->kind == SB_AXIS_ELLIPSIS || item->kind == SB_AXIS_OWN;
        /* An axis with a `?` must be the only one, or we could not tell which axes a tensor has. */
        if (!text || (is_variadic && list->variadic >= 0) ||
            (item->may_broadcast && (list->count > 0 || *text))) {
            return false;
        }
        list->variadic = is_variadic ? list->count : list->variadic;
        list->count++;
    }
    return true;
}
