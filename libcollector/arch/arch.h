/* What the library needs to know of the machine, beside common/arch/arch.h. Each machine's folder
 * defines the same `machine_` and `MACHINE_` names, and says there what they mean. */
#pragma once

#include "common/arch/arch.h"

#if defined(__x86_64__)
#include "libcollector/arch/x86_64/machine.h"
#include "libcollector/arch/x86_64/probe_thunk.h"
#include "libcollector/arch/x86_64/system_call_frame.h"
#else
#error "libcollector/arch has no folder for this machine"
#endif

/* Exports the symbol `definition` as `name`. The compiler is not told, so a call of `name` in the
 * same file still goes through the GOT. */
#define MACHINE_EXPORT_ALIAS(name, definition)                                                     \
    __asm__(".globl " name "\n.set " name ", " definition)
