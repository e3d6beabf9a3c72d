#include "libcollector/core/library_state.h"

#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"

struct library library;
struct control_debugging library_debugging;
extern LIBRARY_EXPORT struct control_debugging cdbx_collector_debugging
    __attribute__((alias("library_debugging")));
__thread struct library_thread *library_thread __attribute__((tls_model("initial-exec")));
__thread uint8_t library_depth __attribute__((tls_model("initial-exec")));

#define ADDRESS_OF_HOOKS(name, bytes) &name##_hooks,
const struct library_hooks *const hooks_table[HOOKS_COUNT] = {HOOKS_FOLDERS(ADDRESS_OF_HOOKS)};

static void start_forked_child(void)
{
    {
        GLOBAL_LOCK_SCOPE();
        if (library_peek_mode())
            return;
        library.process.pid = getpid();
        library.process.mode = LIBRARY_IDLE;
        /* The thread's slot is still its parent's. The ring engine follows into a child. */
        if (library.connection && library_thread &&
            (library_thread->slot->flags & CONTROL_THREAD_OUTSIDE))
            library.connection->is_clock_outside = true;
        thread_forget_others();
        HOOKS_CALL(fork);
        connection_continue_in_child();
    }
    thread_introduce();
}

uint32_t library_wake(void)
{
    if (library.real.malloc) {
        start_forked_child();
    } else {
        binding_resolve();
        library.process.pid = getpid();
        library.process.mode = LIBRARY_IDLE;
    }
    return library_peek_mode();
}
