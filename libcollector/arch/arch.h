/* What the library needs to know of the machine. */
#ifndef LIBCOLLECTOR_ARCH_ARCH_H
#define LIBCOLLECTOR_ARCH_ARCH_H

#if defined(__x86_64__)
#include "libcollector/arch/x86_64/machine.h"
#else
#error "libcollector/arch has no folder for this machine"
#endif

#endif
