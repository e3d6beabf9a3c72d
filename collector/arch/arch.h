/* What the collector needs to know of the machine. */
#ifndef COLLECTOR_ARCH_ARCH_H
#define COLLECTOR_ARCH_ARCH_H

#if defined(__x86_64__)
#include "collector/arch/x86_64/sampled_registers.h"
#else
#error "collector/arch has no folder for this machine"
#endif

#endif
