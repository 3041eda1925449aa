/* The phases of kl_div. Its own backward op serves any range of the classes. */
#include "../../row_losses/kl_div/maths.h"

enum { LABELLED = 0, TARGET_HALO = PARAMS, TARGET_PEAKS };
enum { LABELS = GRAD, IGNORE_INDEX = GRAD, CLASS_WEIGHTS = GRAD };

#include "../losses.h"

static const named_place places[] = {{STUDENT, "pred"},
                                     {TEACHER, "target"},
                                     {WEIGHTS, "weights"},
                                     {WRT, "wrt"},
                                     {TEMPERATURE, "temperature"},
                                     {TARGET_HALO, "target_halo"},
                                     {TARGET_PEAKS, "target_peaks"}};

DEFINE_PHASE(kl_div_shard, TEAM_PER_ROW, sum_shard, places);
DEFINE_PHASE(kl_div_shard_finish, THREAD_PER_ROW, finish_row, places);
