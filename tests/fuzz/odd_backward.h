/* A backward pass for a call that has run, with odd gradients and a host's mistakes. */
#pragma once

#include "bytes.h"
#include "watch.h"

trial try_backward(byte_source *in, const target *on, const prepared_call *forward, uint8_t filler);
