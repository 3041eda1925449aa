/* The positions of kl_div's parameters. */
#pragma once

enum { STUDENT, TEACHER, WEIGHTS, REDUCTION, GRAD, TEMPERATURE, UPSTREAM, WRT, PARAMS };
