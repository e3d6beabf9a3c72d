/* The x86-64 values of the constants that common/arch/arch.h describes. */
#ifndef COMMON_ARCH_X86_64_MACHINE_H
#define COMMON_ARCH_X86_64_MACHINE_H

#include <elf.h>

#define ARCH_NAME "x86-64"
#define ARCH_LONG_NAME "64-bit x86"
#define ARCH_UNAME "x86_64"

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_ADDRESS_BITS = 47,
    ARCH_SMALLEST_PAGE = 4096,
    ARCH_LARGEST_PAGE = 4096,
};

#endif
