/* Runs a request and then a backward pass, with mistakes that a host could make. */
#pragma once

#include "odd_request.h"
#include "watch.h"

typedef struct passes {
    trial forward, backward;
} passes;

/* `filler` is what the workspaces hold at first. */
passes try_request(byte_source *in, const target *on, const request *asked, uint8_t filler,
                   bool verbose);
