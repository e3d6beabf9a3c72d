#include "libcollector/io/io_state.h"

#include <fcntl.h>
#include <string.h>

static char *append_number(char *text, int number)
{
    char digits[12] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return stpcpy(text, first);
}

void proc_self_read_descriptor(int descriptor, char *path, size_t size)
{
    char link[48];
    append_number(stpcpy(link, "/proc/thread-self/fd/"), descriptor);
    long length = sandbox_call(SYS_readlinkat, AT_FDCWD, (long)link, (long)path, (long)size - 1);
    path[MAX(length, 0)] = '\0';
}

void proc_self_read_thread_file(pid_t tid, const char *file, char *text, size_t size)
{
    char path[48];
    stpcpy(stpcpy(append_number(stpcpy(path, "/proc/self/task/"), tid ?: gettid()), "/"), file);
    long descriptor = sandbox_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0);
    long length = sandbox_call(SYS_read, descriptor, (long)text, (long)size - 1, 0);
    text[MAX(length, 0)] = '\0';
    sandbox_call(SYS_close, descriptor, 0, 0, 0);
    library_thread->slot->own_reads.count++;
    library_thread->slot->own_reads.bytes += (uint64_t)MAX(length, 0);
}
