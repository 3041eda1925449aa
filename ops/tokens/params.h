/* The positions of the logits, their filters, and the option that only categorical has. */
#pragma once

enum { LOGITS, TEMPERATURE, TOP_K, TOP_P, MIN_P, FILTER_PARAM_COUNT };
enum { LOGPROB = FILTER_PARAM_COUNT };
