/* Fills in the sb_description that sb_describe gives a host. */
#pragma once

#include "signature.h"

/* Sets every field but `may_be_bad`. */
void sb_describe_axes(const sb_call *call, const sb_signature *signature,
                      sb_description *description);
