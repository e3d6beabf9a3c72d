#include "common/os/loop.h"

#include "common/array.h"
#include "common/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

struct loop_source {
    struct loop *loop;
    bool removed;
    int descriptor; /* or -1 */
    int signal;     /* or 0 */
    uint64_t interval_ns, due_ns;
    loop_callback *callback;
    loop_signal_callback *signal_callback;
    void *data;
};

struct loop {
    ARRAY(struct loop_source *) sources;
    int depth; /* callbacks may run the loop, so removed sources are freed only at depth 0 */
    int signal_descriptor;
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

void loop_destroy(struct loop *loop)
{
    if (!loop)
        return;
    struct signalfd_siginfo late;
    while (read(loop->signal_descriptor, &late, sizeof late) > 0)
        continue;
    close(loop->signal_descriptor);
    loop_restore_signals(loop);
    ARRAY_FOREACH(source, &loop->sources)
        free(*source);
    ARRAY_DEINIT(&loop->sources);
    free(loop);
}

static struct loop_source *add_source(struct loop *loop, struct loop_source source)
{
    source.loop = loop;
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
                                                 .due_ns = clock_now_ns() + interval_ns,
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

/* UINT64_MAX for no limit. */
static uint64_t longest_wait_ns(const struct loop *loop, int timeout_ms)
{
    uint64_t wait_ns = timeout_ms < 0 ? UINT64_MAX : (uint64_t)timeout_ms * NS_PER_MS;
    uint64_t now_ns = clock_now_ns();
    ARRAY_FOREACH(entry, &loop->sources) {
        const struct loop_source *source = *entry;
        if (source->due_ns && !source->removed)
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

static bool take_due_period(struct loop_source *source)
{
    if (!source->due_ns)
        return false;
    uint64_t now_ns = clock_now_ns();
    if (now_ns < source->due_ns)
        return false;
    source->due_ns += source->interval_ns;
    if (source->due_ns <= now_ns)
        source->due_ns = now_ns + source->interval_ns;
    return true;
}

struct error *loop_run_once(struct loop *loop, int timeout_ms)
{
    if (loop->depth == 0)
        free_removed_sources(loop);
    size_t count = loop->sources.count;
    AUTO_FREE struct pollfd *waits = memory_allocate_array(count + 1, sizeof *waits);
    for (size_t index = 0; index < count; index++) {
        const struct loop_source *source = loop->sources.items[index];
        waits[index] = (struct pollfd){source->removed ? -1 : source->descriptor, POLLIN, 0};
    }
    waits[count] = (struct pollfd){loop->signal_descriptor, POLLIN, 0};

    uint64_t wait_ns = longest_wait_ns(loop, timeout_ms);
    struct timespec wait = clock_timespec(wait_ns);
    if (ppoll(waits, count + 1, wait_ns == UINT64_MAX ? NULL : &wait, NULL) < 0)
        return errno == EINTR ? NULL : error_system(errno, "cannot wait for events");

    loop->depth++;
    if (waits[count].revents)
        loop_take_signals(loop);
    for (size_t index = 0; index < count; index++) {
        struct loop_source *source = loop->sources.items[index];
        if (!source->removed && (waits[index].revents || take_due_period(source)))
            source->callback(source->data);
    }
    loop->depth--;
    return NULL;
}
