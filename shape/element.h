/* Single elements of any type, for messages. */
#pragma once

#include "error.h"

/* The result has the kind SB_INT, SB_UINT or SB_FLOAT. */
sb_value sb_read_element(sb_type type, const void *at);
/* Uses the fewest digits that read back as the same element, as in "7", "7.0" and "0.1". */
sb_text sb_format_element(sb_type type, const void *at);
