/* Preloaded into cdbx, this stands for kernels that the tests cannot boot.
 *
 * NO_FORCED_WRITES       every write to /proc/PID/mem fails, as those to code do under
 *                        proc_mem.force_override=never.
 * SHADOW_STACK=ADDRESS   each thread has a shadow stack that starts there. Each new pointer is
 *                        printed, as its distance from the start, with the word that it points to.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PEEKDATA = 2, GETREGSET = 0x4204, SETREGSET = 0x4205, NT_SHADOW_STACK = 0x204 };

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    char link[64], path[64] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (getenv("NO_FORCED_WRITES") && readlink(link, path, sizeof path - 1) > 0 &&
        strncmp(path, "/proc/", 6) == 0 && strstr(path, "/mem")) {
        errno = EIO;
        return -1;
    }
    return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

long ptrace(int request, pid_t tid, uintptr_t address, void *data)
{
    static int64_t distance;
    long (*real)(int, pid_t, uintptr_t, void *) = dlsym(RTLD_NEXT, "ptrace");
    const char *text = getenv("SHADOW_STACK");
    if (!text || (request != GETREGSET && request != SETREGSET) || address != NT_SHADOW_STACK)
        return real(request, tid, address, data);
    uint64_t start = strtoull(text, NULL, 16), *pointer = ((struct iovec *)data)->iov_base;
    if (request == GETREGSET) {
        *pointer = start + distance;
    } else {
        distance = (int64_t)(*pointer - start);
        dprintf(STDERR_FILENO, "shadow %ld %lx\n", distance, real(PEEKDATA, tid, *pointer, NULL));
    }
    errno = 0;
    return 0;
}
