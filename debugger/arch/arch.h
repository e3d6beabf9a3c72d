/* What the debugger needs to know of the machine. */
#ifndef DEBUGGER_ARCH_ARCH_H
#define DEBUGGER_ARCH_ARCH_H

#if defined(__x86_64__)
#include "debugger/arch/x86_64/registers.h"
#else
#error "debugger/arch has no folder for this machine"
#endif

#endif
