#define SB_OP "shuffle"
#include "slices.h"
