/* Spells a call's dimensions and axes out for a host. */
#pragma once

#include "signature.h"

/* Fills in all but `may_be_bad`. */
void sb_describe_axes(const sb_call *call, const sb_signature *signature,
                      sb_description *description);
