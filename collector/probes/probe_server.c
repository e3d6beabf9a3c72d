#include "collector/probes/probe_server.h"

#include "collector/probes/probe_files.h"
#include "common/clock.h"
#include "common/os/service_thread.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t look_period_ns = 100 * NS_PER_MS, abandoned_ns = 500 * NS_PER_MS;

enum { WINDOW_BYTES = PROBE_BLOCK_OFFSET + sizeof(struct probe_exchange) };

struct probe_server {
    struct recording *recording;
    struct chunk_header *chunk;
    struct probe_exchange *exchange; /* NULL until probes are wanted */
    pthread_t thread;
    bool has_thread;
    _Atomic bool should_end;

    pthread_mutex_t lock;
    struct probe_files files;
    size_t told_count; /* of the files' warnings */

    /* Only the thread uses these. */
    struct taken_probe_question {
        uint32_t asked;
        uint64_t since_ns;
    } taken[PROBE_QUESTIONS];
};

static const struct data_source_type server_source;

static struct probe_server *server_of(const struct recording *recording)
{
    return data_sources_find(&recording->sources, &server_source);
}

static void answer(struct probe_server *server, struct probe_question *question)
{
    struct probe_request request = question->request;
    AUTO_FREE char *path = string_copy_part(question->path, strnlen(question->path, PATH_MAX));
    struct probe_file *file = probe_files_find(&server->files, request.pid, request.inside, path);
    struct probe_layout layout = file ? file->layout : (struct probe_layout){0};
    const char *image = NULL;
    if (layout.size && layout.size <= request.capacity && request.offset < layout.size) {
        image = probe_file_image(file, &request);
        if (image)
            memcpy(question->piece, image + request.offset,
                   MIN(layout.size - request.offset, PROBE_ANSWER_BYTES));
        if (image && request.offset == 0)
            probe_places_add(server->recording->probe_places, request.pid, request.base,
                             request.bias, file->rows);
    }
    question->is_refused = layout.size && layout.size <= request.capacity && !image;
    question->layout = layout;
    if (file)
        *probe_known_entry(server->exchange, request.key) =
            probe_known_tag(request.key) | layout.size;
}

static void serve(struct probe_server *server, size_t index)
{
    struct probe_question *question = &server->exchange->questions[index];
    struct taken_probe_question *taken = &server->taken[index];
    uint32_t ticket = question->asked;
    server->exchange->heartbeat++;
    if (ticket && ticket % 2 == 0 && ticket != question->answered) {
        server->exchange->is_planning = true;
        pthread_mutex_lock(&server->lock);
        answer(server, question);
        pthread_mutex_unlock(&server->lock);
        server->exchange->heartbeat++;
        server->exchange->is_planning = false;
        question->answered = ticket;
        syscall(SYS_futex, &question->answered, FUTEX_WAKE, INT_MAX);
    } else if (taken->asked != ticket) {
        *taken = (struct taken_probe_question){ticket, clock_now_ns()};
    } else if (ticket && clock_now_ns() > taken->since_ns + abandoned_ns) {
        atomic_compare_exchange_strong(&question->asked, &ticket, 0);
    }
}

static void *serve_all(void *state)
{
    struct probe_server *server = state;
    struct timespec period = clock_timespec(look_period_ns);
    for (;;) {
        uint32_t doorbell = server->exchange->doorbell;
        if (server->should_end)
            return NULL;
        server->exchange->is_answering = true;
        for (size_t i = 0; i < PROBE_QUESTIONS; i++)
            serve(server, i);
        syscall(SYS_futex, &server->exchange->doorbell, FUTEX_WAIT, doorbell, &period);
    }
}

static void start_thread(struct probe_server *server)
{
    server->should_end = false;
    server->has_thread = service_thread_start(&server->thread, 0, serve_all, server);
    server->exchange->is_answering = server->has_thread;
}

static void end_thread(struct probe_server *server)
{
    if (!server->has_thread)
        return;
    server->should_end = true;
    server->exchange->doorbell++;
    syscall(SYS_futex, &server->exchange->doorbell, FUTEX_WAKE, INT_MAX);
    pthread_join(server->thread, NULL);
    server->has_thread = false;
}

static struct error *open_exchange(struct probe_server *server)
{
    struct recording *recording = server->recording;
    struct control_probes *probes = &recording->control->probes;
    probes->stream = ++recording->events->stream_count;
    server->chunk =
        events_new_chunk(recording->events, NULL, probes->stream, WINDOW_BYTES, WINDOW_BYTES, true);
    if (!server->chunk)
        return error_format("there is no room in the experiment for probes");
    server->exchange = (void *)((char *)server->chunk + PROBE_BLOCK_OFFSET);
    start_thread(server);
    probes->exchange = server->chunk->mark - CHUNK_MAGIC;
    return NULL;
}

bool probe_server_is_active(const struct recording *recording)
{
    return recording->control->probes.exchange != 0;
}

void probe_server_lock(const struct recording *recording)
{
    pthread_mutex_lock(&server_of(recording)->lock);
}

void probe_server_unlock(const struct recording *recording)
{
    pthread_mutex_unlock(&server_of(recording)->lock);
}

struct error *probe_server_change(struct recording *recording)
{
    struct probe_server *server = server_of(recording);
    probe_server_lock(recording);
    server->files.generation = ++recording->control->probes.generation;
    probe_server_unlock(recording);
    return server->exchange || !recording->library ? NULL : open_exchange(server);
}

void probe_server_plan_ahead(const struct recording *recording, pid_t pid)
{
    if (!probe_server_is_active(recording))
        return;
    probe_server_lock(recording);
    probe_files_plan_process(&server_of(recording)->files, pid);
    probe_server_unlock(recording);
}

/* It does not wait for a plan that is being made, since the host has other work. */
static void tell_warnings(void *state)
{
    struct probe_server *server = state;
    if (!server->exchange || pthread_mutex_trylock(&server->lock) != 0)
        return;
    while (server->told_count < server->files.warnings.count)
        recording_warn(server->recording, "%s", server->files.warnings.items[server->told_count++]);
    pthread_mutex_unlock(&server->lock);
}

void probe_server_tell_warnings(const struct recording *recording)
{
    tell_warnings(server_of(recording));
}

static struct error *plan(struct data_source *source)
{
    struct probe_server *server = source->state;
    server->recording = server->files.recording = source->recording;
    pthread_mutex_init(&server->lock, NULL);
    REGISTRY_FOREACH(provider, probe_providers)
        if ((*provider)->kinds & source->recording->settings.kinds)
            source->recording->plan.wants_probes = true;
    return NULL;
}

static struct error *start(struct data_source *source)
{
    return source->recording->plan.wants_probes ? probe_server_change(source->recording) : NULL;
}

static struct error *adopt(struct data_source *source, const struct data_source_process *process)
{
    if (process->has_library)
        probe_server_plan_ahead(source->recording, process->pid);
    return NULL;
}

static void change_process(void *state, bool has_changed)
{
    struct probe_server *server = state;
    if (server->exchange)
        (has_changed ? start_thread : end_thread)(server);
}

void probe_server_end(const struct recording *recording)
{
    struct probe_server *server = server_of(recording);
    end_thread(server);
    if (server->exchange)
        server->exchange->is_answering = false;
}

static void stop(void *state)
{
    struct probe_server *server = state;
    if (server->recording)
        probe_server_end(server->recording);
    events_unmap(server->chunk, WINDOW_BYTES);
    server->exchange = NULL;
    probe_files_deinit(&server->files);
}

static const struct data_source_type server_source = {.state_size = sizeof(struct probe_server),
                                                      .plan = plan,
                                                      .start = start,
                                                      .service = tell_warnings,
                                                      .flush = tell_warnings,
                                                      .adopt = adopt,
                                                      .change_process = change_process,
                                                      .stop = stop};
REGISTRY_ADD(recording_sources, server_source);
