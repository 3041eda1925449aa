/* The filtered law itself. */
#include "../filters.h"

#define SB_OP "categorical_probs"
#define SB_DRAWS 0
enum { PARAMS = FILTER_PARAM_COUNT };

#include "../schedule.h"
