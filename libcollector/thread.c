#include "libcollector/thread.h"

#include "common/clock.h"
#include "libcollector/guard.h"
#include "libcollector/proc.h"
#include "libcollector/timer.h"
#include "libcollector/wait.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/prctl.h>

/* glibc allocates to store the value of any later key. */
enum { KEYS_WITHOUT_ALLOCATION = 32 };

static void enrol(struct thread *thread, uint64_t accounted_cpu_ns)
{
    struct session *session = library.session;
    struct control_thread *slot = slots_claim(&session->slots);
    if (!slot)
        slot = &thread->spare_slot;
    slot->private_start = (uintptr_t)thread;
    slot->private_size = sizeof *thread;
    slots_fill(slot, session->process, thread->tid, accounted_cpu_ns);
    thread->enrolment = (struct thread_enrolment){.serial = library.process.serial, .slot = slot};
    timer_start(thread);
}

static void withdraw(struct thread *thread)
{
    if (thread_is_enrolled(thread)) {
        timer_stop(thread);
        thread->masks_clock |= (thread->enrolment.slot->flags & CONTROL_THREAD_MASKED) != 0;
        thread->enrolment.slot->tid = 0;
    }
    thread->enrolment = (struct thread_enrolment){0};
}

static void reset_recorder(struct recorder *recorder)
{
    stream_deinit(&recorder->stream);
    stack_table_clear(&recorder->stacks);
    region_release(&recorder->frames);
}

static void detach(struct thread *thread)
{
    if (!thread->session)
        return;
    thread->serial = THREAD_DETACHED;
    thread->slot = &thread->spare_slot;
    thread->wait.start_ns = 0;
    thread->stack_ahead = NODE_ROOT;
    thread->name[0] = '\0';
    reset_recorder(&thread->events);
    reset_recorder(&thread->clock);
    thread_forget_stacks(thread);
    session_release(TAKE(thread->session));
}

static bool is_gone(const struct thread *thread)
{
    return thread->tid > 0 &&
           machine_call(SYS_tgkill, library.process.pid, thread->tid, 0, 0) == -ESRCH;
}

static void make_free(struct thread *thread)
{
    withdraw(thread);
    thread->tid = 0;
    thread->has_ended = thread->masks_clock = false;
    thread->busy = false;
    thread->sampling = false;
}

/* The state of `tid`, which is made or taken over if need be. NULL if there is no memory. */
static struct thread *state_for(pid_t tid)
{
    struct thread *unused = NULL;
    for (struct thread *each = library.threads; each; each = each->next) {
        if (tid > 0 && each->tid == tid && !each->has_ended)
            return each;
        if (!unused && each->has_ended && is_gone(each))
            make_free(each);
        if (!unused && each->tid == 0)
            unused = each;
    }
    if (!unused && (unused = region_map(sizeof *unused))) {
        unused->header = (struct control_private){CONTROL_PRIVATE_MARK + (uintptr_t)unused,
                                                  offsetof(struct thread, start)};
        unused->serial = THREAD_DETACHED;
        unused->slot = &unused->spare_slot;
        unused->next = library.threads;
        library.threads = unused;
    }
    if (unused)
        unused->tid = tid;
    return unused;
}

static struct thread *adopt_caller(void)
{
    struct thread *thread = state_for(gettid());
    if (!thread) {
        library.control.losses.events++;
        return NULL;
    }
    bounds_init(&thread->bounds);
    thread_forget_stacks(thread);
    thread->name[0] = '\0';
    thread->exit_rounds = 0;
    if (library.has_exit_key && library.exit_key < KEYS_WITHOUT_ALLOCATION)
        pthread_setspecific(library.exit_key, thread);
    return library_thread = thread;
}

static void attach(struct thread *thread, struct session *session)
{
    if (thread->serial != library.process.serial) {
        session->references++;
        detach(thread);
        thread->session = session;
        stream_init(&thread->events.stream, session->events);
        stream_init(&thread->clock.stream, session->events);
        thread->credit = (struct thread_credit){0};
        sampler_init(&thread->sampler, library.control.settings.heap_sample_bytes,
                     clock_now_ns() + (uint64_t)thread->tid);
    }
    /* What any other thread has used so far is the rest of the process, and may be recorded. */
    bool is_first = thread->tid == library.process.pid && !session->is_enrolling;
    if (!thread_is_enrolled(thread) && !thread->has_ended)
        enrol(thread, is_first ? 0 : clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    thread->slot = thread->has_ended ? &thread->spare_slot : thread->enrolment.slot;
    stream_set_context(&thread->events.stream, session->process, (uint32_t)thread->tid);
    stream_set_context(&thread->clock.stream, session->process, (uint32_t)thread->tid);
    thread->serial = library.process.serial;
}

struct thread *thread_attach_guarded(void)
{
    if (library.session && !session_is_open())
        session_close();
    struct thread *thread = library_thread;
    if (!library.session) {
        if (thread)
            detach(thread);
        return NULL;
    }
    if (!thread)
        thread = adopt_caller();
    if (thread)
        attach(thread, library.session);
    return thread;
}

struct thread *thread_attach(void)
{
    library_mode();
    bool has_work = library.session || (library_thread && library_thread->session);
    if (!has_work || !library_owns_memory())
        return NULL;
    GUARDED();
    return thread_attach_guarded();
}

struct thread *thread_enter_slowly(void)
{
    if (library_thread && library_thread->busy)
        return NULL;
    struct thread *thread = thread_attach();
    if (thread)
        signals_adopt_thread(thread);
    return thread && thread_hold(thread, &thread->busy) ? thread : NULL;
}

void thread_withdraw_all(void)
{
    for (struct thread *each = library.threads; each; each = each->next)
        withdraw(each);
    timer_stop_rest();
}

static bool has_other_attached_threads(void)
{
    for (struct thread *each = library.threads; each; each = each->next)
        if (each->session && each->tid != 0 && each != library_thread)
            return true;
    return false;
}

/* A sleeping thread would otherwise keep the file, and its disk space, for ever. After the barrier,
 * each thread either shows its flag or will see that the serial has changed. */
void thread_detach_idle(void)
{
    bool sees_flags =
        !has_other_attached_threads() ||
        (machine_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0, 0) == 0 &&
         machine_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0, 0) == 0);
    for (struct thread *each = library.threads; each; each = each->next) {
        if (is_gone(each))
            make_free(each);
        if (sees_flags && !each->busy && !each->sampling)
            detach(each);
    }
}

void thread_forget_others(void)
{
    for (struct thread *each = library.threads; each; each = each->next)
        if (each != library_thread)
            make_free(each);
    if (library_thread)
        library_thread->tid = gettid();
    library.objects.epoch = (uint32_t)library.objects.epoch; /* no dlclose is under way here */
}

void thread_flag_all(enum control_thread_flag flag)
{
    GUARDED();
    for (struct thread *each = library.threads; each; each = each->next)
        if (thread_is_enrolled(each))
            atomic_fetch_or(&each->enrolment.slot->flags, flag);
    if (library.process.rest)
        atomic_fetch_or(&library.process.rest->flags, flag);
}

static void enrol_running_thread(pid_t tid)
{
    struct thread *thread = state_for(tid);
    if (!thread)
        library.control.losses.threads_untimed++;
    else if (!thread_is_enrolled(thread))
        enrol(thread, timer_read_cpu_ns(tid));
}

void thread_enrol_others(void)
{
    GUARDED();
    if (!library.session)
        return;
    proc_visit_threads(enrol_running_thread);
    library.session->is_enrolling = false;
    timer_start_rest();
}

void thread_record_name(struct thread *thread, struct recorder *recorder)
{
    char name[THREAD_NAME_SIZE] = "";
    machine_call(SYS_prctl, PR_GET_NAME, (long)name, 0, 0);
    if (strcmp(name, thread->name) == 0)
        return;
    memcpy(thread->name, name, sizeof name);
    STREAM_WRITE(&recorder->stream, thread, clock_now_ns(), .name = name);
}

void thread_introduce(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    thread_record_name(thread, &thread->events);
    timer_settle(thread);
    thread_leave(thread);
}

/* Asks to be called again, so as to come after the destructors of the target's own keys. */
static void end_thread(void *state)
{
    struct thread *thread = state;
    if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(library.exit_key, thread);
        return;
    }
    if (thread_enter()) {
        wait_abandon(thread);
        timer_settle(thread);
        machine_call(SYS_prctl, PR_GET_NAME, (long)thread->name, 0, 0);
        STREAM_WRITE(&thread->events.stream, thread_end, clock_now_ns(), .name = thread->name);
        thread_leave(thread);
    }
    GUARDED();
    withdraw(thread);
    thread->slot = &thread->spare_slot;
    thread->has_ended = true;
}

void thread_prepare(void)
{
    library.has_exit_key = pthread_key_create(&library.exit_key, end_thread) == 0;
}

/* An unused state, to carry the start of a new thread to it; NULL if that need not be followed. */
static struct thread *send_start(void *(*function)(void *), void *argument)
{
    library_mode();
    if (!session_is_open())
        return NULL;
    GUARDED();
    struct thread *carrier = state_for(-1);
    if (carrier)
        carrier->start = (struct thread_start){function, argument};
    return carrier;
}

static struct thread_start receive_start(struct thread *carrier)
{
    GUARDED();
    struct thread_start start = carrier->start;
    carrier->start = (struct thread_start){0};
    carrier->tid = 0;
    return start;
}

/* Ends in a tail call, and so leaves no frame in the thread's stacks. */
static void *run_thread(void *carrier)
{
    struct thread_start start = receive_start(carrier);
    thread_introduce();
    if (library_thread && library.has_exit_key)
        pthread_setspecific(library.exit_key, library_thread);
    return start.function(start.argument);
}

int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*function)(void *), void *argument)
{
    struct thread *carrier = send_start(function, argument);
    bool revealed = signals_reveal_mask();
    int error = library.real.pthread_create(thread, attributes, carrier ? run_thread : function,
                                            carrier ? carrier : argument);
    signals_conceal_mask(revealed);
    if (error && carrier)
        receive_start(carrier);
    return error;
}

/* The two kinds of start function differ only in how much of the result's register counts. */
int wrap_thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    struct thread *carrier = send_start((void *(*)(void *))(void *)function, argument);
    bool revealed = signals_reveal_mask();
    int result =
        library.real.thrd_create(thread, carrier ? (thrd_start_t)(void *)run_thread : function,
                                 carrier ? carrier : argument);
    signals_conceal_mask(revealed);
    if (result != thrd_success && carrier)
        receive_start(carrier);
    return result;
}

WRAPPED_THREADS(WRAPPED_EXPORT)
