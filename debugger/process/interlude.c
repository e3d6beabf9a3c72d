#include "debugger/process/interlude.h"

#include "common/file.h"
#include "debugger/process/address_space.h"
#include "debugger/process/attach.h"
#include "debugger/process/context.h"
#include "debugger/process/thread_control.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { POLL_US = 500 };

static void await_mark(struct process *process, uint64_t address)
{
    uint8_t mark = 0;
    while (address_space_read_raw(process, address, &mark, 1) == 1 && mark != INTERLUDE_MARK)
        usleep(POLL_US);
}

/* The thread may be found in a signal handler that has interrupted the loop. */
struct error *interlude_run(struct thread *thread)
{
    struct process *process = thread->process;
    uint64_t address, stack_pointer;
    uint8_t original[INTERLUDE_CODE_SIZE];
    context_entry_return(thread, &address, &stack_pointer);
    AUTO_FREE char *path = string_format("/proc/%d/mem", thread->tid);
    AUTO_CLOSE int permit = open(path, O_RDONLY | O_CLOEXEC);
    if (permit < 0) /* the kernel checks the same right as for an attach */
        return error_system(errno, "cdbx could not trace the process again");
    TRY(process_read(process, address, original, sizeof original));
    process_stop_threads(process);
    sites_lift(process);
    struct error *error = NULL;
    if (!address_space_write_raw(process, address, interlude_code, sizeof original))
        error = error_system(errno, "cannot write to the program's code");
    while (!error && !thread_is_gone(thread) &&
           thread_register(thread, REGISTER_PC) - address >= sizeof original) {
        attach_release(process);
        await_mark(process, stack_pointer - 1);
        error = attach_again(process);
        sites_replant(process);
        address_space_write_raw(process, stack_pointer - 1, "", 1);
    }
    address_space_write_raw(process, address, original, sizeof original);
    sites_replant(process);
    if (!error && !thread_is_gone(thread)) {
        thread_cache_register(thread, REGISTER_PC, address);
        thread->pending.arrived_at = 0;
    }
    return error;
}
