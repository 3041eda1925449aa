/* Runs a request, with mistakes that a host could make, and checks what every call promises. */
#pragma once

#include "odd_request.h"

typedef struct trial {
    sb_code code;
    bool ran;                                  /* false where it was refused, or too large */
    const tensor *written[SB_MAX_OUTPUTS + 1]; /* the outputs and the status, or NULL */
} trial;

/* `filler` is what the workspace holds at first. */
trial try_request(byte_source *in, const target *on, const request *asked, uint8_t filler,
                  bool verbose);
