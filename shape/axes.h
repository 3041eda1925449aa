/* Reads the text that names a tensor's core axes; samebits/op.h has its grammar. */
#pragma once

#include <samebits/samebits.h>
#include <stdbool.h>

enum { SB_MAX_AXIS_ITEMS = 8 };

typedef enum {
    SB_AXIS_NAMED,
    SB_AXIS_CONSTANT,
    SB_AXIS_ELLIPSIS, /* "..." */
    SB_AXIS_OWN       /* "*" */
} sb_axis_kind;

typedef struct {
    char name[SB_MAX_DIM_NAME]; /* padded with zeros */
    sb_axis_kind kind;
    int32_t offset; /* or the constant */
    bool may_broadcast, may_split;
} sb_axis_item;

typedef struct {
    int count;
    int variadic; /* the item that stands for any number of axes, or -1 */
    sb_axis_item items[SB_MAX_AXIS_ITEMS];
} sb_axis_list;

/* `text` may be NULL. Returns false if it breaks the grammar. */
bool sb_parse_axes(const char *text, sb_axis_list *list);
