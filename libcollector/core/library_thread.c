#include "libcollector/core/library_thread.h"

#include "common/format/system.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/handover.h"
#include "libcollector/core/own_stack.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/prctl.h>

/* pthread_setspecific allocates memory for a key with this number or a higher one. */
enum { KEYS_WITHOUT_ALLOCATION = 32 };

enum { STATES_PER_MAPPING = 16 };

static void enrol(struct library_thread *thread, uint64_t accounted_cpu_ns)
{
    struct connection *connection = library.connection;
    struct control_thread *slot = slots_claim(&connection->slots);
    if (!slot)
        slot = &thread->spare_slot;
    slot->private_start = (uintptr_t)thread;
    slot->private_size = sizeof *thread;
    thread->recorded_tid = identity_of_thread(thread->tid);
    slots_fill(slot, connection->process, thread->recorded_tid, accounted_cpu_ns);
    thread->enrolment = (struct thread_enrolment){.serial = library.process.serial, .slot = slot};
    HOOKS_CALL(enrol, thread);
}

static void withdraw(struct library_thread *thread)
{
    if (thread_is_enrolled(thread)) {
        HOOKS_CALL(withdraw, thread);
        signals_take_mask_from_slot(thread, thread->enrolment.slot);
        thread->enrolment.slot->tid = 0;
    }
    thread->enrolment = (struct thread_enrolment){0};
}

static void detach(struct library_thread *thread)
{
    if (!thread->connection)
        return;
    thread->serial = THREAD_DETACHED;
    thread->slot = &thread->spare_slot;
    thread->name[0] = '\0';
    HOOKS_CALL(detach, thread);
    stream_deinit(&thread->stream);
    stream_deinit(&thread->handler_stream);
    connection_release(TAKE(thread->connection));
}

static bool is_gone(const struct library_thread *thread)
{
    if (thread->tid <= 0)
        return false;
    long result = sandbox_call(SYS_tgkill, library.process.pid, thread->tid, 0, 0);
    if (result == -EPERM) /* a seccomp filter may still let the thread's clock be read */
        return sandbox_call(SYS_clock_gettime, thread_cpu_clock(thread->tid),
                            (long)&(struct timespec){0}, 0, 0) == -EINVAL;
    return result == -ESRCH;
}

static void make_free(struct library_thread *thread)
{
    withdraw(thread);
    thread->tid = 0;
    thread->has_ended = false;
    thread->masked = 0;
    thread->busy = false;
    thread->in_handler = false;
}

static void count_unmapped(void)
{
    library.control.losses.threads_unmapped++;
    handover_request(false);
}

/* Adds free states to the list. A process with many threads gets several in one mapping, as the
 * number of mappings is limited too. */
static bool add_states(size_t count_so_far)
{
    size_t stride = roundup(sizeof(struct library_thread), ARCH_LARGEST_PAGE);
    size_t room = quota_room_for_threads();
    size_t count = room == SIZE_MAX && count_so_far >= STATES_PER_MAPPING ? STATES_PER_MAPPING : 1;
    char *states = count * stride <= room ? system_map(count * stride) : NULL;
    /* One huge page would make all their signal stacks resident. */
    if (states && count > 1)
        madvise(states, count * stride, MADV_NOHUGEPAGE);
    for (size_t i = 0; states && i < count; i++) {
        struct library_thread *state = (struct library_thread *)(states + i * stride);
        state->header = (struct control_private){CONTROL_PRIVATE_MARK + (uintptr_t)state,
                                                 offsetof(struct library_thread, start)};
        state->serial = THREAD_DETACHED;
        state->slot = &state->spare_slot;
        state->next = library.threads;
        library.threads = state;
    }
    return states;
}

/* The state of `tid`, which is made or taken over if need be. NULL if there is no memory. */
static struct library_thread *state_for(pid_t tid)
{
    struct library_thread *unused = NULL;
    size_t count = 0;
    for (struct library_thread *each = library.threads; each; each = each->next, count++) {
        if (tid > 0 && each->tid == tid && !each->has_ended)
            return each;
        if (!unused && each->has_ended && is_gone(each))
            make_free(each);
        if (!unused && each->tid == 0)
            unused = each;
    }
    if (!unused && add_states(count))
        unused = library.threads;
    if (unused)
        unused->tid = tid;
    return unused;
}

static struct library_thread *adopt_caller(void)
{
    struct library_thread *thread = state_for(gettid());
    if (!thread) {
        library.control.losses.events++;
        return NULL;
    }
    HOOKS_CALL(adopt, thread);
    thread->name[0] = '\0';
    thread->exit_rounds = 0;
    thread->believed_stack = (stack_t){.ss_flags = SS_DISABLE};
    thread->routine = 0;
    if (library.has_exit_key && library.exit_key < KEYS_WITHOUT_ALLOCATION)
        pthread_setspecific(library.exit_key, thread);
    return library_thread = thread;
}

static void attach(struct library_thread *thread, struct connection *connection)
{
    if (thread->serial != library.process.serial) {
        connection->references++;
        detach(thread);
        thread->connection = connection;
        stream_init(&thread->stream, connection->events);
        stream_init(&thread->handler_stream, connection->events);
        HOOKS_CALL(attach, thread);
    }
    /* The CPU time that a later thread has used before this point is left to the slot for other
     * threads, where it may have been recorded already. */
    bool is_first = thread->tid == library.process.pid && !connection->is_enrolling;
    if (!thread_is_enrolled(thread) && !thread->has_ended)
        enrol(thread, is_first ? 0 : clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    thread->slot = thread->has_ended ? &thread->spare_slot : thread->enrolment.slot;
    stream_set_context(&thread->stream, connection->process, (uint32_t)thread->recorded_tid);
    stream_set_context(&thread->handler_stream, connection->process,
                       (uint32_t)thread->recorded_tid);
    thread->serial = library.process.serial;
}

struct library_thread *thread_attach_locked(void)
{
    if (library.connection && !connection_is_open())
        connection_close();
    struct library_thread *thread = library_thread;
    if (!library.connection) {
        if (thread)
            detach(thread);
        return NULL;
    }
    if (!thread)
        thread = adopt_caller();
    if (thread)
        attach(thread, library.connection);
    return thread;
}

static void attach_caller(void *result)
{
    GLOBAL_LOCK_SCOPE();
    *(struct library_thread **)result = thread_attach_locked();
}

struct library_thread *thread_attach(void)
{
    library_mode();
    bool has_work = library.connection || (library_thread && library_thread->connection);
    if (!has_work || !library_owns_memory())
        return NULL;
    struct library_thread *thread;
    own_stack_run(attach_caller, &thread);
    return thread;
}

struct library_thread *thread_enter_slowly(void)
{
    if (library_thread && library_thread->busy)
        return NULL;
    struct library_thread *thread = thread_attach();
    if (thread)
        signals_adopt_thread(thread);
    return thread && thread_hold(thread, &thread->busy) ? thread : NULL;
}

void thread_withdraw_all(void)
{
    for (struct library_thread *each = library.threads; each; each = each->next)
        withdraw(each);
    if (library.process.other_threads)
        TAKE(library.process.other_threads)->tid = 0;
}

static bool has_other_attached_threads(void)
{
    for (struct library_thread *each = library.threads; each; each = each->next)
        if (each->connection && each->tid != 0 && each != library_thread)
            return true;
    return false;
}

/* A sleeping thread would otherwise keep the file, and its disk space, for ever. After the barrier,
 * each other thread either is seen to be `busy` or `in_handler`, or will find in thread_hold that
 * the serial has changed. */
void thread_detach_idle(void)
{
    bool sees_flags =
        !has_other_attached_threads() ||
        (sandbox_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0, 0) == 0 &&
         sandbox_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0, 0) == 0);
    for (struct library_thread *each = library.threads; each; each = each->next) {
        if (is_gone(each))
            make_free(each);
        if (sees_flags && !each->busy && !each->in_handler)
            detach(each);
    }
}

void thread_forget_others(void)
{
    for (struct library_thread *each = library.threads; each; each = each->next)
        if (each != library_thread)
            make_free(each);
    if (library_thread)
        library_thread->tid = gettid();
}

void thread_flag_all(enum control_thread_flag flag)
{
    GLOBAL_LOCK_SCOPE();
    for (struct library_thread *each = library.threads; each; each = each->next)
        if (thread_is_enrolled(each))
            atomic_fetch_or(&each->enrolment.slot->flags, flag);
    if (library.process.other_threads)
        atomic_fetch_or(&library.process.other_threads->flags, flag);
}

static void enrol_running_thread(pid_t tid)
{
    struct library_thread *thread = state_for(tid);
    if (!thread)
        count_unmapped();
    else if (!thread_is_enrolled(thread))
        enrol(thread, thread_read_cpu_ns(tid));
}

void thread_enrol_others(void)
{
    GLOBAL_LOCK_SCOPE();
    if (!library.connection)
        return;
    identity_visit_threads(enrol_running_thread);
    library.connection->is_enrolling = false;
    HOOKS_CALL(start);
}

void thread_record_name(struct library_thread *thread, struct stream *stream)
{
    char name[THREAD_NAME_SIZE] = "";
    if (sandbox_call(SYS_prctl, PR_GET_NAME, (long)name, 0, 0) != 0 ||
        strcmp(name, thread->name) == 0)
        return;
    memcpy(thread->name, name, sizeof name);
    STREAM_WRITE(stream, thread, clock_now_ns(), .name = name);
}

void thread_introduce(void)
{
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    thread_record_name(thread, &thread->stream);
    HOOKS_CALL(thread_start, thread);
    thread_leave(thread);
}

/* The destructor of `exit_key`. It sets the key again until the last round of destructors, so that
 * the thread's end is recorded after those of the target's own keys have run. */
static void end_thread(void *state)
{
    struct library_thread *thread = state;
    if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(library.exit_key, thread);
        return;
    }
    if (thread_enter()) {
        HOOKS_CALL(thread_end, thread);
        sandbox_call(SYS_prctl, PR_GET_NAME, (long)thread->name, 0, 0);
        STREAM_WRITE(&thread->stream, thread_end, clock_now_ns(), .name = thread->name);
        thread_leave(thread);
    }
    GLOBAL_LOCK_SCOPE();
    withdraw(thread);
    thread->slot = &thread->spare_slot;
    thread->has_ended = true;
}

void thread_prepare(void)
{
    library.has_exit_key = pthread_key_create(&library.exit_key, end_thread) == 0;
}

/* Puts the start function of a new thread in an unused state, from which run_thread takes it. NULL
 * if no experiment is open. */
static struct library_thread *send_start(void *(*function)(void *), void *argument)
{
    library_mode();
    if (!connection_is_open())
        return NULL;
    GLOBAL_LOCK_SCOPE();
    struct library_thread *carrier = state_for(-1);
    if (carrier)
        carrier->start = (struct thread_start){function, argument};
    else
        count_unmapped();
    return carrier;
}

static struct thread_start receive_start(struct library_thread *carrier)
{
    GLOBAL_LOCK_SCOPE();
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
    if (library_thread)
        library_thread->routine = (uintptr_t)start.function;
    if (library_thread && library.has_exit_key)
        pthread_setspecific(library.exit_key, library_thread);
    return start.function(start.argument);
}

int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*function)(void *), void *argument)
{
    struct library_thread *carrier = send_start(function, argument);
    if (carrier)
        HOOKS_CALL(create_thread, (const void *)function, MACHINE_FRAME());
    uint64_t revealed = signals_reveal_mask();
    int error = library.real.pthread_create(thread, attributes, carrier ? run_thread : function,
                                            carrier ? carrier : argument);
    signals_conceal_mask(revealed);
    if (error && carrier)
        receive_start(carrier);
    return error;
}

/* A C11 start function returns an int and a POSIX one a pointer. Both come back in one register,
 * so run_thread serves both. */
int wrap_thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    struct library_thread *carrier = send_start((void *(*)(void *))(void *)function, argument);
    uint64_t revealed = signals_reveal_mask();
    int result =
        library.real.thrd_create(thread, carrier ? (thrd_start_t)(void *)run_thread : function,
                                 carrier ? carrier : argument);
    signals_conceal_mask(revealed);
    if (result != thrd_success && carrier)
        receive_start(carrier);
    return result;
}

WRAPPED_THREADS(WRAPPED_EXPORT)
