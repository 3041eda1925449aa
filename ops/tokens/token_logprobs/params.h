/* This op's tokens come between the logits and the filters. */
#pragma once

#define SB_TOKENS_ARE_GIVEN
#include "../params.h"
