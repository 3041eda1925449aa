/* What a kernel of the select driver starts by including; see drivers/select.h. */
#pragma once

#include "kernel/kernel.h"

/* How much of a row's ranking to keep. */
typedef struct {
    sb_real64 count; /* the first so many columns; under 1, all */
    /* Then the fewest, but one at least, that have this share of their weight; from 1 on, all. */
    sb_real64 share;
    sb_real reach; /* a gap that few cuts lie beyond; it steers the search, and changes no bit */
} sb_quota;
