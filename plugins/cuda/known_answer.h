/* A quick test that this plugin was built with exact arithmetic. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs on the current device, apart from every stream of the host's. Returns a cudaError_t. */
int sb_test_arithmetic(bool *exact);

#ifdef __cplusplus
}
#endif
