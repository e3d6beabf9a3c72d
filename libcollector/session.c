#include "libcollector/session.h"

#include "common/clock.h"
#include "libcollector/expected.h"
#include "libcollector/guard.h"
#include "libcollector/proc.h"
#include "libcollector/thread.h"
#include "libcollector/timer.h"

#include <errno.h>
#include <string.h>

enum { COMMAND_LIMIT = 1024, CALIBRATION_ROUNDS = 200, CALIBRATION_FACTOR = 5 };

bool session_is_open(void)
{
    return library.session && !(library.control.state & CONTROL_CLOSED);
}

bool session_is_following(void)
{
    return session_is_open() && (library.control.settings.features & CONTROL_FOLLOW);
}

void session_release(struct session *session)
{
    if (--session->references > 0)
        return;
    slots_unmap(&session->slots);
    events_unmap(session->events, EVENTS_PAGE);
    munmap(session, sizeof *session);
    if (!library.session)
        library.process.mode = LIBRARY_IDLE;
}

/* The mode stays until the last thread has let go, so that its next wrapper makes it do so. */
void session_close(void)
{
    struct session *session = library.session;
    if (!session)
        return;
    thread_withdraw_all();
    library.session = NULL;
    library.process.serial = 0;
    (void)mmap(&library.control, MACHINE_PAGE_SIZE, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    library.control.state = CONTROL_CLOSED;
    thread_detach_idle();
    session_release(session);
}

static uint32_t mode_for(const struct control_settings *settings)
{
    uint32_t mode = LIBRARY_AWAKE;
    if (!(settings->features & CONTROL_HEAP))
        mode |= LIBRARY_NO_HEAP;
    else if (settings->heap_sample_bytes)
        mode |= LIBRARY_SAMPLED_HEAP;
    if (!(settings->features & (CONTROL_SYNC | CONTROL_DEADLOCKS)))
        mode |= LIBRARY_NO_LOCKS;
    else if (!(settings->features & CONTROL_DEADLOCKS) && settings->sync_threshold_ns)
        mode |= LIBRARY_ONLY_WAITS;
    return mode;
}

/* A few times what it takes to time a lock that is free. */
static uint64_t calibrate_threshold(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    uint64_t least_ns = UINT64_MAX;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        uint64_t start_ns = clock_now_ns();
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
        least_ns = MIN(least_ns, clock_now_ns() - start_ns);
    }
    return MAX(CALIBRATION_FACTOR * least_ns, NS_PER_US);
}

struct description {
    char path[PATH_MAX], command[COMMAND_LIMIT];
};

/* Records the process under a new number, and lets its threads attach. If the collector has closed
 * the experiment meanwhile, the session is closed instead, and `session` may be gone. */
static void publish(struct session *session, enum record_origin origin, uint32_t parent)
{
    struct description *text = region_map(sizeof *text);
    if (text) {
        proc_read_executable(text->path, sizeof text->path);
        proc_read_command(text->command, sizeof text->command);
    }
    session->process = events_new_process(session->events);
    library.session = session;
    library.process.serial = ++library.last_serial;
    struct thread *thread = thread_attach_guarded();
    if (thread)
        STREAM_WRITE(&thread->events.stream, process_start, clock_now_ns(),
                     .pid = (uint64_t)library.process.pid, .parent = parent, .origin = origin,
                     .path = text ? text->path : NULL, .command = text ? text->command : NULL);
    if (text)
        munmap(text, sizeof *text);
    if (!library.session)
        return;
    if (!session->is_enrolling)
        timer_start_rest();
    library.control.images_started++;
    library.process.mode = mode_for(&library.control.settings);
}

void session_continue_in_child(void)
{
    library.pid_namespace = proc_read_pid_namespace(library.pid_namespace);
    if (session_is_following())
        publish(library.session, ORIGIN_FORK, library.session->process);
    else
        session_close();
}

/* A new program finds where it came from in the table of threads, so that its environment need
 * not change from one generation to the next. */
static void publish_new_program(struct session *session)
{
    if (library.control.images_started == 0) {
        publish(session, ORIGIN_FOUNDER, 0);
        return;
    }
    uint64_t accounted_cpu_ns = 0;
    uint32_t replaced = slots_free_process(&session->slots, getpid(), &accounted_cpu_ns);
    publish(session, replaced ? ORIGIN_EXEC : ORIGIN_SPAWN,
            replaced ? replaced : slots_find_process(&session->slots, getppid()));
    if (library_thread)
        control_thread_claim_cpu(library_thread->slot, accounted_cpu_ns);
    expected_program_less(getpid());
}

static int check_control(const struct control_block *control, bool is_late)
{
    bool is_descendant = !is_late && control->images_started > 0;
    if (control->version != CONTROL_VERSION)
        return EPROTO;
    if (control->state & CONTROL_CLOSED)
        return ECANCELED;
    return is_descendant && !(control->settings.features & CONTROL_FOLLOW) ? ECANCELED : 0;
}

/* Closes the session before, if there is one. */
static int take_control(struct events_header *events, bool is_late)
{
    struct control_block *control = events_window(events, CONTROL_OFFSET, EVENTS_PAGE);
    int error = control ? check_control(control, is_late) : ENOMEM;
    if (!error) {
        session_close();
        if (mremap(control, EVENTS_PAGE, EVENTS_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
                   &library.control) == MAP_FAILED)
            error = errno;
    }
    if (error)
        events_unmap(control, EVENTS_PAGE);
    return error;
}

static void apply_settings(struct control_block *control)
{
    if (control->settings.sync_threshold_ns == CONTROL_CALIBRATE)
        control->settings.sync_threshold_ns = calibrate_threshold();
    if ((control->settings.features & CONTROL_HEAP) && library.binding.executable_has_malloc)
        control->losses.allocator_hidden++;
    if (control->settings.clock != CONTROL_CLOCK_OFF)
        signals_install();
    if (control->settings.relay_signal)
        signals_relay(control->settings.relay_signal);
    marks_clear(&library.marks);
    sizes_clear(&library.sizes);
    objects_forget();
}

int session_open(const char *events_path, int descriptor, bool is_late)
{
    GUARDED();
    if (strlen(events_path) >= sizeof library.events_path)
        return ENAMETOOLONG;
    struct session *session = region_map(sizeof *session);
    if (!session)
        return ENOMEM;
    int error = events_map(descriptor, &session->events);
    session->references = 1;
    session->slots.events = session->events;
    if (!error)
        error = take_control(session->events, is_late);
    if (error) {
        session_release(session);
        return error;
    }
    strcpy(library.events_path, events_path);
    library.pid_namespace = proc_read_pid_namespace(0);
    apply_settings(&library.control);
    session->is_enrolling = is_late;
    if (is_late)
        publish(session, ORIGIN_FOUNDER, 0);
    else
        publish_new_program(session);
    return library.session ? 0 : ECANCELED;
}
