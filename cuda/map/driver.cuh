/* The map driver on CUDA: the rejection driver, with a first try that always accepts. */
#pragma once

#include "cuda/rejection/driver.cuh"
#include "kernel/drivers/map.h"
