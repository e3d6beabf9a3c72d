/* What every layer needs to know of the machine. Each machine's folder defines:
 *
 *   ARCH_ELF_MACHINE     e_machine of the programs and core files that can be read
 *   ARCH_NAME            the machine's name in messages, after "an"
 *   ARCH_LONG_NAME       the same for somebody who may have a program for another machine
 *   ARCH_UNAME           as `uname -m` prints it
 *   ARCH_ADDRESS_BITS    how many bits a program's addresses have, unless it asks for more
 *   ARCH_SMALLEST_PAGE   the step in which to probe memory or to split a read
 *   ARCH_LARGEST_PAGE    the alignment that suits mmap under every kernel for the machine
 *
 * and the registers and frame layout that common/unwind uses. Where the true size of a page
 * matters, ask getpagesize(). */
#ifndef COMMON_ARCH_ARCH_H
#define COMMON_ARCH_ARCH_H

#if defined(__x86_64__)
#include "common/arch/x86_64/machine.h"
#include "common/arch/x86_64/unwind_registers.h"
#else
#error "common/arch has no folder for this machine"
#endif

#endif
