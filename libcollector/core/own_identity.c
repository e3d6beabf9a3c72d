#include "libcollector/core/own_identity.h"

#include "libcollector/core/library_thread.h"
#include "libcollector/core/proc_self.h"

#include <errno.h>
#include <linux/futex.h>

static const uint64_t silence_ns = NS_PER_S, longest_wait_ns = 10 * NS_PER_S;
static const uint64_t look_period_ns = 2 * NS_PER_MS;

/* Stands for a namespace that is not the collector's, when there is no /proc to name it. */
#define OTHER_NAMESPACE UINT32_MAX

struct answer_wait {
    uint64_t start_ns, heard_ns;
    uint32_t heartbeat;
};

/* Waits a moment for `*word` to change. False if there is no hope of an answer. */
static bool wait_a_moment(struct answer_wait *wait, _Atomic uint32_t *word, uint32_t value)
{
    struct control_identity *identity = &library.control.identity;
    uint64_t now_ns = clock_now_ns();
    if (identity->heartbeat != wait->heartbeat) {
        wait->heartbeat = identity->heartbeat;
        wait->heard_ns = now_ns;
    }
    if (now_ns > wait->heard_ns + silence_ns)
        identity->is_answering = false;
    struct timespec period = clock_timespec(look_period_ns);
    return identity->is_answering && now_ns < wait->start_ns + longest_wait_ns &&
           sandbox_call(SYS_futex, (long)word, FUTEX_WAIT, value, (long)&period) != -EPERM;
}

/* NULL if all are taken. */
static struct identity_question *pose(const struct identity_request *request, uint32_t ticket)
{
    struct control_identity *identity = &library.control.identity;
    for (size_t i = 0; i < IDENTITY_QUESTIONS; i++) {
        struct identity_question *question = &identity->questions[i];
        if (!atomic_compare_exchange_strong(&question->asked, &(uint32_t){0}, ticket + 1))
            continue;
        question->request = *request;
        atomic_compare_exchange_strong(&question->asked, &(uint32_t){ticket + 1}, ticket);
        identity->doorbell++;
        sandbox_call(SYS_futex, (long)&identity->doorbell, FUTEX_WAKE, 1, 0);
        return question;
    }
    return NULL;
}

/* The answer's `id` is 0 if there is none. */
static struct identity_answer ask(struct identity_request request)
{
    struct control_identity *identity = &library.control.identity;
    struct answer_wait wait = {clock_now_ns(), clock_now_ns(), identity->heartbeat};
    volatile uint32_t ticket = atomic_fetch_add(&identity->last_ticket, 2) + 2;
    if (!ticket) /* It has wrapped, and 0 marks a free question. */
        ticket = atomic_fetch_add(&identity->last_ticket, 2) + 2;
    struct identity_question *question = NULL;
    request.proof = (uintptr_t)&ticket;
    for (bool has_hope = identity->is_answering; has_hope;) {
        if (!question || question->asked != ticket)
            question = pose(&request, ticket);
        _Atomic uint32_t *word = &(question ?: identity->questions)->answered;
        uint32_t answered = *word;
        if (question && answered == ticket) {
            struct identity_answer answer = question->answer;
            if (atomic_compare_exchange_strong(&question->asked, &(uint32_t){ticket}, 0))
                return answer;
        }
        has_hope = wait_a_moment(&wait, word, answered);
    }
    return (struct identity_answer){0};
}

/* The distance between the clocks also changes when the date is set. If there is no collector to
 * follow that, the distance is believed only in a namespace that is known to be another. */
static void learn_clock(void)
{
    const struct control_identity *identity = &library.control.identity;
    if (!clock_read_ns(CLOCK_MONOTONIC_COARSE) || !identity->time_namespace)
        return;
    int64_t ahead_ns = identity->clock_distance_ns - identity_clock_distance_ns();
    if (ahead_ns == clock_ahead_ns)
        return;
    uint32_t own = proc_self_read_namespace("time");
    if (own == identity->time_namespace)
        clock_ahead_ns = 0;
    else if (own || identity->is_answering)
        clock_ahead_ns = ahead_ns;
}

void identity_learn(bool is_forked)
{
    struct control_identity *collector = &library.control.identity;
    struct own_identity *identity = &library.identity;
    learn_clock();
    uint32_t own = proc_self_read_namespace("pid");
    /* A child whose parent is outside its namespace has none, as far as it can see. */
    bool is_foreign = own ? collector->pid_namespace && own != collector->pid_namespace
                          : is_forked && (identity->is_foreign || getppid() == 0);
    struct identity_answer answer = {0};
    if (is_foreign || (!own && !is_forked))
        answer = ask((struct identity_request){IDENTITY_OF_PROCESS, library.process.pid,
                                               .pid_namespace = own});
    is_foreign |= answer.id && answer.id != library.process.pid;
    *identity = (struct own_identity){.pid = answer.id ?: library.process.pid,
                                      .parent = answer.parent,
                                      .is_foreign = is_foreign,
                                      .is_translated = is_foreign && answer.id,
                                      .was_answered = answer.id != 0};
    collector->unidentified += is_foreign && !answer.id;
    library.pid_namespace =
        is_foreign && !answer.id ? own ?: OTHER_NAMESPACE : collector->pid_namespace;
}

pid_t identity_of_thread(pid_t tid)
{
    if (!library.identity.is_translated)
        return tid;
    if (tid == library.process.pid)
        return library.identity.pid;
    return ask((struct identity_request){IDENTITY_OF_THREAD, tid, .pid = library.identity.pid}).id
               ?: tid;
}

pid_t identity_of_owner(pid_t tid)
{
    if (LIKELY(!library.identity.is_translated) || !tid)
        return tid;
    for (const struct library_thread *each = library.threads; each; each = each->next)
        if (each->tid == tid && thread_is_enrolled(each))
            return each->recorded_tid;
    return 0;
}

pid_t identity_of_process(pid_t pid)
{
    const struct own_identity *identity = &library.identity;
    if (pid == library.process.pid && library_owns_memory())
        return identity->is_foreign && !identity->is_translated ? 0 : identity->pid;
    return identity->is_foreign || (pid == getpid() && getppid() == 0) ? 0 : pid;
}

void identity_visit_threads(void (*visit)(pid_t tid))
{
    if (!library.identity.was_answered) {
        proc_self_visit_threads(visit);
        return;
    }
    struct identity_request request = {IDENTITY_OF_LISTED_THREAD, .pid = library.identity.pid};
    for (pid_t tid; library.control.identity.is_answering && (tid = ask(request).id) >= 0;
         request.local_id++)
        if (tid)
            visit(tid);
}

/* Joining a time namespace changes the caller's own clock at once. */
int wrap_setns(int descriptor, int kinds)
{
    library_mode();
    int result = library.real.setns(descriptor, kinds), error = errno;
    if (result == 0 && connection_is_open() && library_owns_memory())
        learn_clock();
    errno = error;
    return result;
}

WRAPPED_EXPORT(setns)
