#include "libcollector/core/connection.h"

#include "common/clock.h"
#include "common/format/system.h"
#include "libcollector/core/descendants.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/core/proc_self.h"

#include <errno.h>
#include <string.h>

enum { COMMAND_LIMIT = 1024 };

bool connection_is_open(void)
{
    return library.connection && !control_has_ended(&library.control);
}

bool connection_is_following(void)
{
    return connection_is_open() && (library.control.settings.features & CONTROL_FOLLOW);
}

void connection_release(struct connection *connection)
{
    if (--connection->references > 0)
        return;
    slots_unmap(&connection->slots);
    events_unmap(connection->events, EVENTS_PAGE);
    system_unmap(connection, sizeof *connection);
    if (!library.connection)
        library.process.mode = LIBRARY_IDLE;
}

/* The mode is left as it is until the last thread has detached, so that the next wrapper that such
 * a thread calls takes the slow path and detaches it. */
void connection_close(void)
{
    struct connection *connection = library.connection;
    if (!connection)
        return;
    HOOKS_CALL(close);
    thread_withdraw_all();
    library.connection = NULL;
    library.process.serial = 0;
    /* If this fails, the page is still shared with other processes and must not be changed. */
    if (mmap(&library.control, ARCH_LARGEST_PAGE, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        library.control.state = CONTROL_CLOSED;
    thread_detach_idle();
    connection_release(connection);
}

struct process_description {
    char path[PATH_MAX], command[COMMAND_LIMIT];
};

/* Records the process under a new number, and lets its threads attach. If the collector has closed
 * the experiment meanwhile, the connection is closed instead, and `connection` may be gone. */
static void publish(struct connection *connection, enum record_origin origin, uint32_t parent)
{
    struct process_description *text = system_map(sizeof *text);
    if (text) {
        proc_self_read_executable(text->path, sizeof text->path);
        proc_self_read_command(text->command, sizeof text->command);
    }
    connection->process = events_new_process(connection->events);
    library.connection = connection;
    library.process.serial = ++library.last_serial;
    /* Once the process has a slot, the collector may write records about it. */
    uint64_t start_ns = clock_now_ns();
    struct library_thread *thread = thread_attach_locked();
    if (thread)
        STREAM_WRITE(&thread->stream, process_start, start_ns,
                     .pid = (uint64_t)library.identity.pid, .parent = parent, .origin = origin,
                     .path = text ? text->path : NULL, .command = text ? text->command : NULL);
    if (text)
        system_unmap(text, sizeof *text);
    if (!library.connection)
        return;
    if (!connection->is_enrolling)
        HOOKS_CALL(start);
    library.control.images_started++;
    library.process.mode = connection->mode;
}

void connection_continue_in_child(void)
{
    library.identity.pid = 0;
    library.title.is_in_use = false; /* by a thread that the child lacks */
    if (!connection_is_following()) {
        connection_close();
        return;
    }
    identity_learn(true);
    publish(library.connection, ORIGIN_FORK, library.connection->process);
}

/* A new program finds where it came from in the table of threads, so that its environment need
 * not change from one generation to the next. */
static void publish_new_program(struct connection *connection)
{
    if (library.control.images_started == 0) {
        publish(connection, ORIGIN_FOUNDER, 0);
        return;
    }
    uint64_t accounted_cpu_ns = 0;
    uint32_t replaced =
        slots_free_process(&connection->slots, library.identity.pid, &accounted_cpu_ns);
    pid_t parent = library.identity.parent ?: getppid();
    publish(connection, replaced ? ORIGIN_EXEC : ORIGIN_SPAWN,
            replaced ? replaced : slots_find_process(&connection->slots, parent));
    if (library_thread)
        control_thread_claim_cpu(library_thread->slot, accounted_cpu_ns);
    descendants_end_program(library.identity.pid);
}

static int check_control(const struct control_block *control, bool is_late)
{
    bool is_descendant = !is_late && control->images_started > 0;
    if (control->version != CONTROL_VERSION)
        return EPROTO;
    if (control_has_ended(control))
        return ECANCELED;
    if (connection_is_open() && control_has_collector(&library.control))
        return EBUSY;
    return is_descendant && !(control->settings.features & CONTROL_FOLLOW) ? ECANCELED : 0;
}

/* A launched process goes on recording after its collector has gone, until another one comes. */
static void leave_for_another(void)
{
    struct library_thread *thread = thread_attach_locked();
    if (thread)
        STREAM_WRITE(&thread->stream, warning, clock_now_ns(),
                     .text =
                         "a process left this experiment when another collector attached to it");
    connection_close();
}

/* Maps the control block over library.control, after closing any earlier connection. */
static int take_control(struct events_header *events, bool is_late)
{
    void *control;
    int error = events_map_window(events, CONTROL_OFFSET, EVENTS_PAGE, &control)
                    ?: check_control(control, is_late);
    if (!error) {
        leave_for_another();
        if (mremap(control, EVENTS_PAGE, EVENTS_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
                   &library.control) == MAP_FAILED)
            error = errno;
    }
    if (error)
        events_unmap(control, EVENTS_PAGE);
    return error;
}

static uint32_t call_open_hooks(void)
{
    uint32_t mode = LIBRARY_AWAKE;
    for (size_t i = 0; i < HOOKS_COUNT; i++)
        if (hooks_table[i]->open)
            mode |= hooks_table[i]->open();
    return mode;
}

int connection_open(const char *events_path, int descriptor, bool is_late)
{
    GLOBAL_LOCK_SCOPE();
    if (strlen(events_path) >= sizeof library.events_path)
        return ENAMETOOLONG;
    struct connection *connection = system_map(sizeof *connection);
    if (!connection)
        return ENOMEM;
    int error = events_map(descriptor, &connection->events);
    connection->references = 1;
    connection->slots.events = connection->events;
    if (!error && connection->events->stores_may_fail && !signals_take_faults())
        error = EPERM;
    if (!error)
        error = take_control(connection->events, is_late);
    if (error) {
        connection_release(connection);
        return error;
    }
    strcpy(library.events_path, events_path);
    identity_learn(false);
    signals_relay(library.control.settings.relay_signal);
    connection->mode = call_open_hooks();
    connection->is_enrolling = is_late;
    if (is_late) {
        /* The program before this one may have had the library, and left its slots. */
        slots_free_process(&connection->slots, library.identity.pid, &(uint64_t){0});
        publish(connection, ORIGIN_FOUNDER, 0);
    } else {
        publish_new_program(connection);
    }
    return library.connection ? 0 : ECANCELED;
}
