/* What the registry derives from names and texts. */
#pragma once

#include <samebits/samebits.h>

void sb_digest_text(const char *bytes, size_t length, uint64_t digest[2]);
/* What an op XORs into its seed, so that two ops with one key are independent. */
uint64_t sb_tag_of(const sb_op *op);
