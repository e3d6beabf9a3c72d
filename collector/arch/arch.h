/* What the collector needs to know of the machine. */
#pragma once

#if defined(__x86_64__)
#include "collector/arch/x86_64/sampled_registers.h"
#include "collector/arch/x86_64/thread_descriptor.h"
#else
#error "collector/arch has no folder for this machine"
#endif
