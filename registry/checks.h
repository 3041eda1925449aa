/* Fails calls for bad values inside their tensors; see sb_check. */
#pragma once

#include "plan.h"

/* Scalars are judged before a call runs, so only some tensors and results can be bad. */
bool sb_may_be_bad(const sb_signature *signature);

/* checks.c */
/* SB_CHECK_NONE for a call from a header without the field. */
uint64_t sb_check_of(const sb_call *call);
/* Sets the plan's check and its job's. */
sb_code sb_plan_check(const sb_call *call, sb_plan *plan);
sb_code sb_run_checked(const sb_plan *plan, const sb_call *call, sb_job *job);

/* explain.c */
/* Sets the message: how many are bad, where the first is, and why. */
void sb_explain(const sb_plan *plan, const sb_call *call, const sb_job *job, sb_bad_values found);
