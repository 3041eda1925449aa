/* The schedule of both ops, for the backend that they are compiled for. */
#pragma once

#include "kernel/kernel.h"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")

#include SB_DRIVER(shaped)
