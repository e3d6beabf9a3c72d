#include "debugger/process/ptrace.h"

#include "common/log.h"
#include "debugger/process/process.h"

#include <errno.h>
#include <inttypes.h>

static const char *request_name(enum __ptrace_request request)
{
#define NAME(known)                                                                                \
    if (request == known)                                                                          \
        return #known;
    /* clang-format off */
    NAME(PTRACE_CONT) NAME(PTRACE_SINGLESTEP) NAME(PTRACE_SYSCALL) NAME(PTRACE_LISTEN)
    NAME(PTRACE_SEIZE) NAME(PTRACE_INTERRUPT) NAME(PTRACE_DETACH) NAME(PTRACE_GETEVENTMSG)
    NAME(PTRACE_GETSIGINFO) NAME(PTRACE_SETSIGINFO) NAME(PTRACE_PEEKSIGINFO)
    NAME(PTRACE_GETSIGMASK) NAME(PTRACE_SETSIGMASK) NAME(PTRACE_GET_SYSCALL_INFO)
    NAME(PTRACE_PEEKDATA) NAME(PTRACE_POKEDATA) NAME(PTRACE_SECCOMP_GET_FILTER)
    NAME(PTRACE_GETREGSET) NAME(PTRACE_SETREGSET) ARCH_PTRACE_REQUESTS(NAME)
    return "a ptrace request";
    /* clang-format on */
#undef NAME
}

long ptrace_call(enum __ptrace_request request, pid_t tid, uintptr_t address, uintptr_t data)
{
    errno = 0;
    long result = ptrace(request, tid, address, data);
    int failure = errno;
    log_message(LOG_VERBOSE, VERBOSE_REQUESTS, "%s(%d, 0x%" PRIxPTR ", 0x%" PRIxPTR ") = %ld%s%s",
                request_name(request), tid, address, data, result, failure ? " " : "",
                failure ? strerror(failure) : "");
    errno = failure;
    return result;
}

/* The error for the latest ptrace_call(), or NULL. */
static struct error *latest_error(enum __ptrace_request request, pid_t tid)
{
    if (!errno || errno == ESRCH)
        return NULL;
    return error_system(errno, "the kernel refuses %s for thread %d", request_name(request), tid);
}

struct error *ptrace_or_error(enum __ptrace_request request, pid_t tid, uintptr_t address,
                              uintptr_t data)
{
    return ptrace_call(request, tid, address, data) == -1 ? latest_error(request, tid) : NULL;
}

long ptrace_or_warn(const struct process *process, enum __ptrace_request request, pid_t tid,
                    uintptr_t address, uintptr_t data)
{
    long result = ptrace_call(request, tid, address, data);
    if (result == -1)
        process_warn(process, latest_error(request, tid));
    return result;
}
