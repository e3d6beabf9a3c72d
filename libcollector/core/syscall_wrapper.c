/* Code that resets or blocks every signal often goes through syscall(), since libc's functions
 * refuse the signals that it reserves. It must not disturb the clock's signal either: see
 * shared_signal.h. Seccomp filters are installed through syscall() too. */
#include "libcollector/core/filter_wrappers.h"
#include "libcollector/core/library_state.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

static long change_action(int number, const struct machine_action *raw,
                          struct machine_action *before)
{
    struct sigaction action = {0}, replaced;
    if (raw) {
        action.sa_handler = raw->handler;
        action.sa_flags = (int)raw->flags;
        action.sa_restorer = raw->restorer;
        memcpy(&action.sa_mask, &raw->mask, sizeof raw->mask);
    }
    wrap_sigaction(number, raw ? &action : NULL, &replaced);
    if (before) {
        *before = (struct machine_action){replaced.sa_handler, (uint32_t)replaced.sa_flags,
                                          replaced.sa_restorer, 0};
        memcpy(&before->mask, &replaced.sa_mask, sizeof before->mask);
    }
    return 0;
}

static int call_sigprocmask(int how, const sigset_t *set, sigset_t *before)
{
    return (int)library.real.syscall(SYS_rt_sigprocmask, how, set, before, sizeof(uint64_t));
}

/* Programs pass a bad address on purpose, to learn whether it is mapped. */
static long change_mask(int how, const uint64_t *raw, sigset_t *before)
{
    enum { NO_SUCH_CHANGE = -1 };
    if (raw &&
        sandbox_call(SYS_rt_sigprocmask, NO_SUCH_CHANGE, (long)raw, 0, sizeof *raw) != -EINVAL)
        return call_sigprocmask(how, (const sigset_t *)raw, before);
    sigset_t set = {0};
    if (raw)
        memcpy(&set, raw, sizeof *raw);
    return signals_change_believed_mask(how, raw ? &set : NULL, before, call_sigprocmask);
}

static long examine_call(long number, long first, long second, long third, long fourth, long fifth,
                         long sixth)
{
    library_mode();
    bool has_usual_size = (int)fourth == sizeof(uint64_t);
    if (number == SYS_rt_sigaction && has_usual_size && signals_is_shared((int)first))
        return change_action((int)first, (const struct machine_action *)second,
                             (struct machine_action *)third);
    if (number == SYS_rt_sigprocmask && has_usual_size)
        return change_mask((int)first, (const uint64_t *)second, (sigset_t *)third);
    if (filter_is_installed_by(number, first))
        return filter_install(number, first, second, third, fourth, fifth);
    long result = library.real.syscall(number, first, second, third, fourth, fifth, sixth);
    if (number == SYS_prctl && (int)first == PR_SET_NAME && result == 0)
        names_note_renaming();
    MACHINE_KEEP_FRAME();
    return result;
}

MACHINE_DEFINE_SYSCALL_WRAPPER("wrap_syscall", SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_prctl,
                               SYS_seccomp, library.real.syscall, examine_call)

WRAPPED_EXPORT(syscall)
