/* The lattice driver: sums over all alignments of labels with frames, forwards and backwards.
 *
 * A kernel includes lattice.h, defines SB_OP as its name and these, and then includes this:
 *
 *   sb_cell emission(sb_real logit, sb_real peak, sb_real inverse_sum);    a class's softmax
 *   sb_stop arrive(sb_stop here, sb_cell previous_label, sb_mask differs);
 *       what reaches a stop in the next frame, before that frame's emissions
 *   sb_cell add_cells(sb_cell, sb_cell), multiply_cells(sb_cell, sb_cell);
 *   sb_real loss_of(sb_cell total, bool log_probs);
 *   sb_word occupancy(sb_cell before, sb_cell after, sb_cell inverse_total);
 *       the chance that a frame is at a label, from the paths up to it and on from it
 *   sb_real slope_of(sb_real logit, sb_real peak, sb_real inverse_sum, sb_word occupied);
 *
 * A class's occupancies are integers, so they add in any order. The blank has what the labels
 * leave. Weights, reductions and `upstream` are as in loss.h, with a sequence for a row. */
#pragma once

#include SB_BY_BACKEND("cpu/loops.h", "cuda/driver.cuh")

#include SB_DRIVER(shaped)
