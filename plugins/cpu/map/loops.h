/* The map driver on the CPU: the rejection driver, with a first try that always accepts. */
#pragma once

#include "kernel/drivers/map.h"

#include "plugins/cpu/rejection/loops.h"
