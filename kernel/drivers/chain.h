/* The chain driver, for draws that depend on earlier ones. A lane walks its row in column order, so
 * a row's sums have one order everywhere. Without SB_OP_JOINT, each element is a row of its own.
 *
 * A kernel starts by including kernel/chain.h. Before including this, it defines SB_OP as its
 * name, SB_OP_FLAGS as SB_OP_WIDE if its descriptor has that flag, and:
 *
 *   enum { PARAMS = ... };
 *   void draw_row(sb_chain *chain);
 *       writes every column; a lane that leaves chain->args.valid gets bad values in all of them */
#pragma once

#include "register.h"
