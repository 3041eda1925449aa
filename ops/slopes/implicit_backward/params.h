/* The positions of implicit_backward's parameters. */
#pragma once

enum { GRAD, X, ALPHA, BETA, SCALE, LAW, LOG, WRT, PARAMS };
enum { LAW_GAMMA, LAW_CHISQUARE, LAW_STUDENT_T, LAW_BETA, LAW_DIRICHLET };
