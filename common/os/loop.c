#include "common/os/loop.h"

#include "common/array.h"
#include "common/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

struct loop_source {
    bool removed;
    int descriptor;               /* or -1 */
    int signal;                   /* or 0 */
    uint64_t interval_ns, due_ns; /* by timer_now_ns(); 0 if it is not a timer */
    const struct loop *inner;
    loop_callback *callback;
    loop_signal_callback *signal_callback;
    void *data;
};

struct loop {
    ARRAY(struct loop_source *) sources;
    int depth; /* callbacks may run the loop, so removed sources are freed only at depth 0 */
    bool is_destroyed;               /* by a callback, so the loop is freed at depth 0 */
    uint64_t held_since_ns, held_ns; /* the start of the present hold or 0; all earlier holds */
    int signal_descriptor;           /* -1 in an inner loop */
    sigset_t signals;
    sigset_t original_mask;
    bool ignored_children;
};

struct error *loop_create(struct loop **result)
{
    AUTO_FREE struct loop *loop = memory_allocate(sizeof *loop);
    sigemptyset(&loop->signals);
    sigprocmask(SIG_BLOCK, NULL, &loop->original_mask);
    loop->signal_descriptor = signalfd(-1, &loop->signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (loop->signal_descriptor < 0)
        return error_system(errno, "cannot create a signalfd");
    *result = TAKE(loop);
    return NULL;
}

struct loop *loop_create_inner(void)
{
    return memory_copy(&(struct loop){.signal_descriptor = -1}, sizeof(struct loop));
}

void loop_destroy(struct loop *loop)
{
    if (!loop)
        return;
    loop->is_destroyed = true;
    if (loop->depth)
        return;
    if (loop->signal_descriptor >= 0) {
        struct signalfd_siginfo late;
        while (read(loop->signal_descriptor, &late, sizeof late) > 0)
            continue;
        close(loop->signal_descriptor);
        loop_restore_signals(loop);
    }
    ARRAY_FOREACH(source, &loop->sources)
        free(*source);
    ARRAY_DEINIT(&loop->sources);
    free(loop);
}

static uint64_t timer_now_ns(const struct loop *loop)
{
    return (loop->held_since_ns ?: clock_now_ns()) - loop->held_ns;
}

void loop_hold_timers(struct loop *loop, bool held)
{
    uint64_t now_ns = clock_now_ns();
    if (loop->held_since_ns)
        loop->held_ns += now_ns - loop->held_since_ns;
    loop->held_since_ns = held ? now_ns : 0;
}

static struct loop_source *add_source(struct loop *loop, struct loop_source source)
{
    return *ARRAY_PUSH(&loop->sources, memory_copy(&source, sizeof source));
}

struct loop_source *loop_add_descriptor(struct loop *loop, int descriptor, loop_callback *callback,
                                        void *data)
{
    return add_source(
        loop, (struct loop_source){.descriptor = descriptor, .callback = callback, .data = data});
}

struct loop_source *loop_add_timer(struct loop *loop, uint64_t interval_ns, loop_callback *callback,
                                   void *data)
{
    return add_source(loop, (struct loop_source){.descriptor = -1,
                                                 .interval_ns = interval_ns,
                                                 .due_ns = timer_now_ns(loop) + interval_ns,
                                                 .callback = callback,
                                                 .data = data});
}

struct loop_source *loop_add_signal(struct loop *loop, int number, loop_signal_callback *callback,
                                    void *data)
{
    /* While SIGCHLD is ignored the kernel sends none, and keeps no exit status. */
    if (number == SIGCHLD && signal(SIGCHLD, SIG_DFL) == SIG_IGN)
        loop->ignored_children = true;
    sigaddset(&loop->signals, number);
    sigprocmask(SIG_BLOCK, &loop->signals, NULL);
    signalfd(loop->signal_descriptor, &loop->signals, 0);
    return add_source(
        loop, (struct loop_source){
                  .descriptor = -1, .signal = number, .signal_callback = callback, .data = data});
}

struct loop_source *loop_add_loop(struct loop *loop, const struct loop *inner,
                                  loop_callback *callback, void *data)
{
    return add_source(
        loop,
        (struct loop_source){.descriptor = -1, .inner = inner, .callback = callback, .data = data});
}

void loop_remove(struct loop_source *source)
{
    if (source)
        source->removed = true;
}

void loop_restore_signals(const struct loop *loop)
{
    if (loop->ignored_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &loop->original_mask, NULL);
}

static void free_removed_sources(struct loop *loop)
{
    for (size_t index = loop->sources.count; index-- > 0;) {
        if (loop->sources.items[index]->removed) {
            free(loop->sources.items[index]);
            ARRAY_REMOVE(&loop->sources, index);
        }
    }
}

/* The time until a timer of this loop, or of one inside it, is due. UINT64_MAX if there is none. */
static uint64_t next_timer_ns(const struct loop *loop)
{
    uint64_t wait_ns = UINT64_MAX, now_ns = timer_now_ns(loop);
    ARRAY_FOREACH(entry, &loop->sources) {
        const struct loop_source *source = *entry;
        if (source->inner && !source->removed)
            wait_ns = MIN(wait_ns, next_timer_ns(source->inner));
        else if (source->due_ns && !source->removed && !loop->held_since_ns)
            wait_ns = MIN(wait_ns, source->due_ns > now_ns ? source->due_ns - now_ns : 0);
    }
    return wait_ns;
}

void loop_take_signals(struct loop *loop)
{
    struct signalfd_siginfo signals[8];
    ssize_t size = read(loop->signal_descriptor, signals, sizeof signals);
    for (ssize_t next = 0; next < size / (ssize_t)sizeof *signals; next++) {
        for (size_t index = 0; index < loop->sources.count; index++) {
            struct loop_source *source = loop->sources.items[index];
            if (!source->removed && source->signal == (int)signals[next].ssi_signo)
                source->signal_callback(source->data, &signals[next]);
        }
    }
}

static bool take_due_period(const struct loop *loop, struct loop_source *source)
{
    if (source->inner)
        return next_timer_ns(source->inner) == 0;
    if (!source->due_ns || loop->held_since_ns)
        return false;
    uint64_t now_ns = timer_now_ns(loop);
    if (now_ns < source->due_ns)
        return false;
    source->due_ns += source->interval_ns;
    if (source->due_ns <= now_ns)
        source->due_ns = now_ns + source->interval_ns;
    return true;
}

typedef ARRAY(struct pollfd) poll_array;

static void add_descriptors(const struct loop_source *source, poll_array *waits)
{
    if (source->removed)
        return;
    if (source->descriptor >= 0)
        ARRAY_PUSH(waits, (struct pollfd){source->descriptor, POLLIN, 0});
    for (size_t index = 0; source->inner && index < source->inner->sources.count; index++)
        add_descriptors(source->inner->sources.items[index], waits);
}

struct error *loop_run_once(struct loop *loop, int timeout_ms)
{
    if (loop->depth == 0)
        free_removed_sources(loop);
    size_t count = loop->sources.count;
    AUTO_ARRAY poll_array waits = {0};
    /* For each source, the index in `waits` after its last descriptor. */
    AUTO_FREE size_t *ends = memory_allocate_array(count + 1, sizeof *ends);
    ARRAY_PUSH(&waits, (struct pollfd){loop->signal_descriptor, POLLIN, 0});
    for (size_t index = 0; index < count; index++) {
        add_descriptors(loop->sources.items[index], &waits);
        ends[index] = waits.count;
    }

    uint64_t wait_ns = timeout_ms < 0 ? UINT64_MAX : (uint64_t)timeout_ms * NS_PER_MS;
    wait_ns = MIN(wait_ns, next_timer_ns(loop));
    struct timespec wait = clock_timespec(wait_ns);
    if (ppoll(waits.items, waits.count, wait_ns == UINT64_MAX ? NULL : &wait, NULL) < 0)
        return errno == EINTR ? NULL : error_system(errno, "cannot wait for events");

    loop->depth++;
    if (waits.items[0].revents)
        loop_take_signals(loop);
    for (size_t index = 0, next = 1; index < count && !loop->is_destroyed; index++) {
        struct loop_source *source = loop->sources.items[index];
        bool is_readable = false;
        while (next < ends[index])
            is_readable |= waits.items[next++].revents != 0;
        if (!source->removed && (is_readable || take_due_period(loop, source)))
            source->callback(source->data);
    }
    loop->depth--;
    if (loop->is_destroyed)
        loop_destroy(loop);
    return NULL;
}
