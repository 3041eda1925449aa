/* Makes the devices of one program fail together. If only the device that has the bad value failed,
 * the others would wait for it at the next collective, until XLA aborts the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <xla/ffi/api/c_api.h>

#include "named_call.h"

/* NULL where the call has not failed. */
XLA_FFI_Error *error_of(const XLA_FFI_Api *api, const named_call *named);
void discard_error(const XLA_FFI_Api *api, XLA_FFI_Error *error);

/* For a call that all the CPU devices of a program are sure to make: it ends only once all have
 * made it, and fails on all if it has on one. No thread waits meanwhile. `meeting` tells the calls
 * of a program apart. Gives what the handler is to return. */
XLA_FFI_Error *meet_peers(XLA_FFI_CallFrame *frame, named_call *named, int64_t meeting,
                          int64_t devices);

/* Where devices cannot meet, calls use SB_CHECK_LATER and a later run fails instead. The first call
 * of a run asks the library for an earlier error, and its answer holds for all calls of that run.
 */
bool run_may_go_on(const XLA_FFI_CallFrame *frame, named_call *named);
