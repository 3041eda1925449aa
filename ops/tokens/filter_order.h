/* The positions of the logits and their filters. */
#pragma once

enum { LOGITS, TEMPERATURE, TOP_K, TOP_P, MIN_P, FILTER_PARAM_COUNT };
