/* The memory that common system calls read and write. Any other call may touch anything. */
#include "common/text.h"
#include "debugger/process/soft_watch.h"
#include "debugger/process/syscall.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Arguments count from 1. It takes `bytes`, or so many for each item if there is a count. */
struct call_buffer {
    unsigned address_argument, count_argument, bytes;
    bool is_written;
};

/* clang-format off */
#define IN(address, count, bytes) {address, count, bytes, false}
#define OUT(address, count, bytes) {address, count, bytes, true}

/* No structure of the calls below is larger. */
enum { SMALL = 16, LARGE = 256 };

static const struct known_call {
    long number;
    struct call_buffer buffers[4];
    unsigned mask_argument; /* a signal mask that holds for the time of the call */
} known_calls[] = {
    {SYS_read, .buffers = {OUT(2, 3, 1)}},
    {SYS_pread64, .buffers = {OUT(2, 3, 1)}},
    {SYS_write, .buffers = {IN(2, 3, 1)}},
    {SYS_pwrite64, .buffers = {IN(2, 3, 1)}},
    {SYS_recvfrom, .buffers = {OUT(2, 3, 1), OUT(5, 0, LARGE), OUT(6, 0, SMALL)}},
    {SYS_sendto, .buffers = {IN(2, 3, 1), IN(5, 0, LARGE)}},
    {SYS_accept, .buffers = {OUT(2, 0, LARGE), OUT(3, 0, SMALL)}},
    {SYS_accept4, .buffers = {OUT(2, 0, LARGE), OUT(3, 0, SMALL)}},
    {SYS_futex, .buffers = {IN(1, 0, 4), IN(4, 0, SMALL)}},
    {SYS_nanosleep, .buffers = {IN(1, 0, SMALL), OUT(2, 0, SMALL)}},
    {SYS_clock_nanosleep, .buffers = {IN(3, 0, SMALL), OUT(4, 0, SMALL)}},
    {SYS_ppoll, .buffers = {OUT(1, 2, 8), OUT(3, 0, SMALL)},
     .mask_argument = 4},
    {SYS_epoll_pwait, .buffers = {OUT(2, 3, SMALL)},
     .mask_argument = 5},
    {SYS_pselect6, .buffers = {OUT(2, 1, 8), OUT(3, 1, 8), OUT(4, 1, 8), OUT(5, 0, SMALL)},
     .mask_argument = 6},
    {SYS_rt_sigsuspend, .mask_argument = 1},
    {SYS_rt_sigtimedwait, .buffers = {IN(1, 0, SMALL), OUT(2, 0, LARGE), IN(3, 0, SMALL)}},
    {SYS_rt_sigprocmask, .buffers = {IN(2, 0, SMALL), OUT(3, 0, SMALL)}},
    {SYS_wait4, .buffers = {OUT(2, 0, SMALL), OUT(4, 0, LARGE)}},
    {SYS_clock_gettime, .buffers = {OUT(2, 0, SMALL)}},
    {SYS_getrandom, .buffers = {OUT(1, 2, 1)}},
    {SYS_openat, .buffers = {IN(2, 0, PATH_MAX)}},
    {SYS_fstat, .buffers = {OUT(2, 0, LARGE)}},
    {SYS_newfstatat, .buffers = {IN(2, 0, PATH_MAX), OUT(3, 0, LARGE)}},
    {.number = SYS_close}, {.number = SYS_lseek}, {.number = SYS_fsync},
    {.number = SYS_getpid}, {.number = SYS_gettid}, {.number = SYS_getppid},
    {.number = SYS_sched_yield},
};
/* clang-format on */

static uint64_t argument(struct thread *thread, unsigned number)
{
    return thread_register(thread, registers_syscall_argument(number - 1));
}

/* Other operations write the word, and a futex that is not private needs a writable page. */
static bool only_reads_futex(struct thread *thread)
{
    uint64_t operation = argument(thread, 2), command = operation & (uint32_t)FUTEX_CMD_MASK;
    return operation & FUTEX_PRIVATE_FLAG &&
           (command == FUTEX_WAIT || command == FUTEX_WAKE || command == FUTEX_WAIT_BITSET ||
            command == FUTEX_WAKE_BITSET);
}

/* The memory map, from which the C library works out the size of the stack, shows protections. */
static bool reads_proc(struct thread *thread)
{
    char target[sizeof "/proc/"] = "";
    AUTO_FREE char *link = string_format("/proc/%d/fd/%d", thread->tid, (int)argument(thread, 1));
    return readlink(link, target, sizeof target - 1) > 0 && text_starts_with(target, "/proc/");
}

static bool buffer_touches(struct thread *thread, const struct call_buffer *buffer,
                           const struct memory_range *range)
{
    if (!buffer->address_argument || !(buffer->is_written ? range->writes : range->reads))
        return false;
    uint64_t count = buffer->count_argument ? argument(thread, buffer->count_argument) : 1;
    return memory_range_overlaps(range, argument(thread, buffer->address_argument),
                                 MIN(count, UINT32_MAX) * buffer->bytes);
}

bool soft_watch_call_may_touch(struct thread *thread, struct memory_range range)
{
    long own = syscall_original_number(thread), number = syscall_portable_number(own);
    const struct known_call *call = known_calls;
    while (call < known_calls + COUNT_OF(known_calls) && call->number != number)
        call++;
    if (call == known_calls + COUNT_OF(known_calls) ||
        (call->mask_argument && own == number && argument(thread, call->mask_argument)) ||
        (number == SYS_read && reads_proc(thread)))
        return true;
    if (number == SYS_futex && !only_reads_futex(thread))
        return memory_range_overlaps(&range, argument(thread, 1), 4) ||
               memory_range_overlaps(&range, argument(thread, 4), SMALL) ||
               memory_range_overlaps(&range, argument(thread, 5), 4);
    for (size_t index = 0; index < COUNT_OF(call->buffers); index++)
        if (buffer_touches(thread, &call->buffers[index], &range))
            return true;
    return false;
}
