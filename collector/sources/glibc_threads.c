#include "collector/sources/glibc_threads.h"

#include <sys/uio.h>

#include "collector/arch/arch.h"
#include "common/glibc.h"
#include "common/symbols/symbols.h"

uint64_t glibc_threads_descriptor_holding(pid_t tid, uint64_t address)
{
    enum { CANDIDATES = GLIBC_DESCRIPTOR_BYTES / GLIBC_DESCRIPTOR_ALIGNMENT };
    uint64_t words[CANDIDATES][ARCH_DESCRIPTOR_WORDS];
    uint64_t nearest = address - address % GLIBC_DESCRIPTOR_ALIGNMENT;
    struct iovec here = {words, sizeof words}, there[CANDIDATES];
    for (size_t i = 0; i < CANDIDATES; i++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
        void *candidate = (void *)(nearest - i * GLIBC_DESCRIPTOR_ALIGNMENT);
        there[i] = (struct iovec){candidate, sizeof *words};
    }
    ssize_t size = process_vm_readv(tid, &here, 1, there, CANDIDATES, 0);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *words; i++)
        if (arch_is_thread_descriptor((uintptr_t)there[i].iov_base, words[i]))
            return (uintptr_t)there[i].iov_base;
    return 0;
}

/* From the text that libc.so.6 prints when it is run. 0 if there is none. */
static long minor_version(struct symbols *symbols)
{
    static const char prefix[] = " release version 2.";
    size_t size = 0;
    const char *bytes = symbols ? elf_rawfile(symbols_elf(symbols), &size) : NULL;
    const char *found = bytes ? memmem(bytes, size, prefix, strlen(prefix)) : NULL;
    char digits[4] = "";
    if (found && found + strlen(prefix) + sizeof digits <= bytes + size)
        memcpy(digits, found + strlen(prefix), sizeof digits - 1);
    return strtol(digits, NULL, 10);
}

void glibc_threads_warn_if_unknown(struct process *process)
{
    for (struct module *module = process->modules; module; module = module->next) {
        if (module->has_checked_release || !module_is_c_library(module))
            continue;
        module->has_checked_release = true;
        long minor = minor_version(module_symbols(module));
        if (minor > GLIBC_NEWEST_KNOWN_MINOR)
            process_warn(process,
                         error_format("this program has glibc 2.%ld, and cdbx knows the insides of "
                                      "2.%d at most: leaks, and waits that began before tracing "
                                      "did, may be misread",
                                      minor, GLIBC_NEWEST_KNOWN_MINOR));
    }
}
