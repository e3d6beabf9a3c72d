#include "debugger/process/call.h"

#include "debugger/process/context.h"

uint64_t call_data_address(struct thread *thread, size_t data_size)
{
    return context_free_stack(thread, data_size);
}

struct error *thread_call(struct thread *thread, struct call *call)
{
    const struct process_host *host = thread->process->host;
    return host->call(host->data, thread, call);
}
