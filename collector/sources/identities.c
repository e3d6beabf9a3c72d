/* Tells a process in another PID namespace its IDs in ours; see common/format/identity.h. A thread
 * of its own answers, because the asker waits, and the main thread may be at the prompt or in the
 * middle of the very call that asks. */
#include "collector/sources/identities.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collector/recording/library_control.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"
#include "common/os/service_thread.h"

static const uint64_t refresh_period_ns = 100 * NS_PER_MS;
static const uint64_t abandoned_ns = 500 * NS_PER_MS;
enum { RECENT_IDS = 32, MOST_REMEMBERED = 1 << 16, STACK_BYTES = 256 << 10 };

struct identities {
    struct control_block *control;
    pthread_t thread;
    bool has_thread;
    _Atomic bool should_end;

    pthread_mutex_t lock;    /* for `remembered` */
    struct table remembered; /* by process, or 0 for a process, and local ID: our latest ID */

    /* Only the thread uses these. */
    pid_t listed_pid;
    pid_array listed; /* its threads */
    uint64_t next_sweep_ns;
    struct taken_question {
        uint32_t asked;
        uint64_t since_ns;
    } taken[IDENTITY_QUESTIONS];
};

static uint64_t key_of(pid_t pid, pid_t local_id)
{
    return (uint64_t)(pid & INT_MAX) << 32 | (uint32_t)local_id;
}

static uint64_t *remembered(struct identities *identities, pid_t pid, pid_t local_id)
{
    if (identities->remembered.count > MOST_REMEMBERED)
        table_deinit(&identities->remembered);
    return table_insert(&identities->remembered, key_of(pid, local_id));
}

static bool holds_ticket(pid_t pid, uint64_t address, uint32_t ticket)
{
    uint32_t found = 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process */
    struct iovec theirs = {(void *)(uintptr_t)address, sizeof found};
    return process_vm_readv(pid, &(struct iovec){&found, sizeof found}, 1, &theirs, 1, 0) > 0 &&
           found == ticket;
}

static bool is_asker(pid_t pid, const struct identity_request *request, uint32_t ticket,
                     struct identity_answer *answer)
{
    struct namespace_ids ids;
    if (pid <= 0 || !namespace_read_ids(pid, &ids) || ids.pid != pid ||
        ids.local_pid != request->local_id)
        return false;
    pid_t tid = procfs_live_thread(pid);
    if (request->pid_namespace ? namespace_inode(tid, "pid") != request->pid_namespace
                               : !holds_ticket(tid, request->proof, ticket))
        return false;
    *answer = (struct identity_answer){pid, ids.parent};
    return true;
}

/* The asker has usually just been forked, so the latest IDs are tried first. */
static struct identity_answer find_process(struct identities *identities,
                                           const struct identity_request *request, uint32_t ticket)
{
    struct identity_answer answer = {0};
    uint64_t *known = remembered(identities, 0, request->local_id);
    bool is_found = is_asker((pid_t)*known, request, ticket, &answer);
    pid_t newest = is_found ? 0 : procfs_newest_id();
    for (pid_t age = 0; newest && !is_found && age < RECENT_IDS; age++)
        is_found = is_asker(newest - age, request, ticket, &answer);
    AUTO_ARRAY pid_array all = {0};
    if (!is_found)
        procfs_list_processes(&all);
    for (size_t i = all.count; !is_found && i-- > 0;)
        is_found = is_asker(all.items[i], request, ticket, &answer);
    *known = (uint64_t)answer.id;
    return answer;
}

/* 0 unless `tid` is a thread of `pid`. */
static pid_t read_local_id(struct identities *identities, pid_t pid, pid_t tid)
{
    struct namespace_ids ids;
    if (tid <= 0 || !namespace_read_ids(tid, &ids) || ids.pid != pid)
        return 0;
    *remembered(identities, pid, ids.local_tid) = (uint64_t)tid;
    return ids.local_tid;
}

static pid_t find_thread(struct identities *identities, pid_t pid, pid_t local_id)
{
    pid_t known = (pid_t)*remembered(identities, pid, local_id);
    if (known && read_local_id(identities, pid, known) == local_id)
        return known;
    AUTO_ARRAY pid_array threads = {0};
    procfs_list_threads(pid, &threads);
    for (size_t i = threads.count; i-- > 0;)
        if (read_local_id(identities, pid, threads.items[i]) == local_id)
            return threads.items[i];
    return 0;
}

static pid_t find_listed_thread(struct identities *identities, pid_t pid, size_t index)
{
    if (index == 0 || pid != identities->listed_pid) {
        identities->listed.count = 0;
        identities->listed_pid = pid;
        procfs_list_threads(pid, &identities->listed);
    }
    return index < identities->listed.count
               ? read_local_id(identities, pid, identities->listed.items[index])
               : -1;
}

static void free_if_abandoned(struct identities *identities, struct identity_question *question,
                              uint32_t asked)
{
    struct taken_question *taken =
        &identities->taken[question - identities->control->identity.questions];
    if (taken->asked != asked)
        *taken = (struct taken_question){asked, clock_now_ns()};
    else if (asked && clock_now_ns() > taken->since_ns + abandoned_ns)
        atomic_compare_exchange_strong(&question->asked, &asked, 0);
}

static void answer_question(struct identities *identities, struct identity_question *question)
{
    uint32_t ticket = question->asked;
    identities->control->identity.heartbeat++;
    if (!ticket || ticket % 2 || ticket == question->answered) {
        free_if_abandoned(identities, question, ticket);
        return;
    }
    struct identity_request request = question->request;
    struct identity_answer answer = {0};
    pthread_mutex_lock(&identities->lock);
    if (request.subject == IDENTITY_OF_PROCESS)
        answer = find_process(identities, &request, ticket);
    else if (request.subject == IDENTITY_OF_THREAD)
        answer.id = find_thread(identities, request.pid, request.local_id);
    else
        answer.id = find_listed_thread(identities, request.pid, (uint32_t)request.local_id);
    pthread_mutex_unlock(&identities->lock);
    question->answer = answer;
    question->answered = ticket;
    syscall(SYS_futex, &question->answered, FUTEX_WAKE, INT_MAX);
}

/* A process in another namespace cannot tell whether the process of a slot still exists. */
static void free_abandoned_slots(struct identities *identities)
{
    struct control_block *control = identities->control;
    if (!control->identity.last_ticket || clock_now_ns() < identities->next_sweep_ns)
        return;
    identities->next_sweep_ns = clock_now_ns() + refresh_period_ns;
    LIBRARY_FOREACH_SLOT(slot, control) {
        int32_t tid = slot->tid;
        if (tid != 0 && tid != -1 && (slot->flags & CONTROL_THREAD_EXITING) && slot->pid > 0 &&
            control_thread_is_visible(slot, control->identity.pid_namespace) &&
            kill(slot->pid, 0) != 0 && errno == ESRCH)
            atomic_compare_exchange_strong(&slot->tid, &tid, 0);
    }
}

static void *answer_questions(void *state)
{
    struct identities *identities = state;
    struct control_identity *identity = &identities->control->identity;
    struct timespec period = clock_timespec(refresh_period_ns);
    for (;;) {
        uint32_t doorbell = identity->doorbell;
        if (identities->should_end)
            return NULL;
        identity->clock_distance_ns = identity_clock_distance_ns();
        identity->is_answering = true;
        for (size_t i = 0; i < IDENTITY_QUESTIONS; i++)
            answer_question(identities, &identity->questions[i]);
        free_abandoned_slots(identities);
        syscall(SYS_futex, &identity->doorbell, FUTEX_WAIT, doorbell, &period);
    }
}

static void start_thread(struct identities *identities)
{
    identities->should_end = false;
    identities->has_thread =
        service_thread_start(&identities->thread, STACK_BYTES, answer_questions, identities);
    identities->control->identity.is_answering = identities->has_thread;
}

static void end_thread(struct identities *identities)
{
    if (!identities->has_thread)
        return;
    identities->should_end = true;
    identities->control->identity.doorbell++;
    syscall(SYS_futex, &identities->control->identity.doorbell, FUTEX_WAKE, INT_MAX);
    pthread_join(identities->thread, NULL);
    identities->has_thread = false;
}

static struct error *start(struct data_source *source)
{
    struct identities *identities = source->state;
    source->is_idle = !source->recording->library;
    if (source->is_idle)
        return NULL;
    pthread_mutex_init(&identities->lock, NULL);
    identities->control = source->recording->control;
    struct control_identity *identity = &identities->control->identity;
    identity->pid_namespace = namespace_inode(getpid(), "pid");
    identity->time_namespace = namespace_inode(getpid(), "time");
    identity->clock_distance_ns = identity_clock_distance_ns();
    start_thread(identities);
    return NULL;
}

static void change_process(void *state, bool has_changed)
{
    (has_changed ? start_thread : end_thread)(state);
}

static void stop(void *state)
{
    struct identities *identities = state;
    end_thread(identities);
    if (identities->control)
        identities->control->identity.is_answering = false;
    table_deinit(&identities->remembered);
    ARRAY_DEINIT(&identities->listed);
}

static const struct data_source_type identities_source = {.state_size = sizeof(struct identities),
                                                          .start = start,
                                                          .change_process = change_process,
                                                          .stop = stop};
REGISTRY_ADD(recording_sources, identities_source);

pid_t identities_translate(const struct recording *recording, pid_t pid, pid_t local_id)
{
    struct identities *identities = data_sources_find(&recording->sources, &identities_source);
    if (!identities || !identities->control)
        return local_id;
    pthread_mutex_lock(&identities->lock);
    const uint64_t *known = table_find(&identities->remembered, key_of(pid, local_id));
    pid_t id = known && *known ? (pid_t)*known : local_id;
    pthread_mutex_unlock(&identities->lock);
    return id;
}
