/* Single elements of any type, for messages. */
#pragma once

#include "error.h"

/* An SB_INT, SB_UINT or SB_FLOAT. */
sb_value sb_read_element(sb_type type, const void *at);
/* With the fewest digits that tell it from its neighbours, as in "7", "7.0" and "0.1". */
sb_text sb_format_element(sb_type type, const void *at);
