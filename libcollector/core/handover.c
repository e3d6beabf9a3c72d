#include "libcollector/core/handover.h"

#include "libcollector/core/library_thread.h"

bool handover_is_granted(void)
{
    const struct control_thread *others = library.process.other_threads;
    if (others && (others->flags & CONTROL_THREAD_OUTSIDE))
        library.connection->is_clock_outside = true;
    return library.connection && library.connection->is_clock_outside;
}

void handover_request(bool is_leaving)
{
    if (!connection_is_open() || library.control.settings.clock != CONTROL_CLOCK_SIGNALS ||
        handover_is_granted() || (library.process.has_asked_for_handover && !is_leaving))
        return;
    library.process.has_asked_for_handover = true;
    library.control.losses.handovers_pending++;
    for (size_t i = 0; i < CONTROL_HANDOVERS; i++) {
        struct control_handover *request = &library.control.handovers[i];
        if (!atomic_compare_exchange_strong(&request->pid, &(int32_t){0}, -1))
            continue;
        request->process = library.connection->process;
        request->pid_namespace = library.pid_namespace;
        request->left_cpu_ns = is_leaving ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0;
        request->pid = library.identity.pid;
        return;
    }
}
