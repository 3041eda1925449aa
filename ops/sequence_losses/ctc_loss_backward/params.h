/* The positions of ctc_loss_backward's parameters. */
#pragma once

enum { SLOPES, WEIGHTS, BATCH_STATS, UPSTREAM, PARAMS };
