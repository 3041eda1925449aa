#define SB_OP "shuffle_backward"
#define SB_SCATTERS 1
#include "../shuffle/slices.h"
