/* What every layer needs to know of the machine. */
#ifndef COMMON_ARCH_ARCH_H
#define COMMON_ARCH_ARCH_H

#if defined(__x86_64__)
#include "common/arch/x86_64/unwind_registers.h"
#else
#error "common/arch has no folder for this machine"
#endif

#endif
