/* The positions of student_t's parameters. */
#pragma once

enum { DF, PARAMS };
