/* A timer that expires in the kernel sends its signal when the thread comes back. After a system
 * call the registers show that. After a page fault they do not, so a sample that follows many
 * faults gets the system time that the kernel has counted and that system calls do not explain. */
#include "libcollector/clock/system_share.h"

#include "common/clock.h"
#include "libcollector/core/library_state.h"

#include <sys/resource.h>

#define SMALL_FAULT_NS (10 * NS_PER_US) /* at most, for a page of the usual size */
#define LONGEST_DEBT_NS ((int64_t)(20 * NS_PER_MS))

static uint64_t to_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

void system_share_split(struct system_share *share, const ucontext_t *context,
                        struct record_clock *sample)
{
    struct rusage usage;
    if (sandbox_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0) != 0)
        return;
    struct system_share now = {to_ns(usage.ru_utime), to_ns(usage.ru_stime),
                               (uint64_t)(usage.ru_minflt + usage.ru_majflt), share->owed_ns};
    uint64_t user_ns = now.user_ns - share->user_ns, system_ns = now.system_ns - share->system_ns;
    uint64_t fault_count = now.fault_count - share->fault_count;
    /* The kernel's figures may cover more time than the sample does, as after a pause. */
    double fraction = (double)system_ns / (double)MAX(user_ns + system_ns, 1);
    uint64_t counted_ns = (uint64_t)(fraction * (double)sample->cpu_ns);
    now.owed_ns += (int64_t)counted_ns;
    sample->is_split = true;
    if (machine_was_in_system_call(context))
        sample->system_ns = sample->cpu_ns;
    else if (fault_count > 0 && (fault_count * SMALL_FAULT_NS >= counted_ns || user_ns == 0))
        sample->system_ns = MIN(counted_ns, (uint64_t)MAX(now.owed_ns, 0));
    now.owed_ns -= (int64_t)sample->system_ns;
    now.owed_ns = MAX(-LONGEST_DEBT_NS, MIN(now.owed_ns, LONGEST_DEBT_NS));
    *share = now;
}
