/* The positions of the parameters. */
#pragma once

enum { LOGITS, ROW_STATS, TOKENS, GRAD, ENTROPY_GRAD, FIRST_CLASS, PARAMS };
