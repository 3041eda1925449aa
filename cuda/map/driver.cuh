/* The map driver on CUDA: the rejection driver, with a first try that always accepts. */
#pragma once

#include "kernel/drivers/map.h"

#include "cuda/rejection/driver.cuh"
