#include "libcollector/probes/probe_questions.h"

#include "common/format/system.h"
#include "libcollector/core/proc_self.h"
#include "libcollector/probes/probe_entry.h"
#include "libcollector/probes/probe_images.h"

#include <string.h>

/* Planning reads debug information, which can take long. */
static const uint64_t silence_ns = 10 * NS_PER_S, longest_plan_ns = 120 * NS_PER_S;
static const uint64_t look_period_ns = 2 * NS_PER_MS;

enum { WINDOW_BYTES = PROBE_BLOCK_OFFSET + sizeof(struct probe_exchange), MOST_ATTEMPTS = 3 };

/* How far an image may lie from any byte of its object. */
#define REACH (UINT64_C(1) << 30)

struct pending_question {
    struct probe_exchange *exchange;
    const struct probed_object *object;
    struct probe_request request;
    uint64_t heard_ns;
    uint32_t heartbeat;
};

static bool fail(enum probe_failure failure)
{
    library.control.probes.failures[failure]++;
    return false;
}

/* Waits a moment for `*word` to change. False if there is no hope of an answer. */
static bool wait_a_moment(struct pending_question *pending, _Atomic uint32_t *word, uint32_t value)
{
    struct probe_exchange *exchange = pending->exchange;
    uint64_t now_ns = clock_now_ns();
    if (exchange->heartbeat != pending->heartbeat || !pending->heard_ns) {
        pending->heartbeat = exchange->heartbeat;
        pending->heard_ns = now_ns;
    }
    if (now_ns > pending->heard_ns + (exchange->is_planning ? longest_plan_ns : silence_ns))
        exchange->is_answering = false;
    struct timespec period = clock_timespec(look_period_ns);
    return exchange->is_answering && control_has_collector(&library.control) &&
           sandbox_call(SYS_futex, (long)word, FUTEX_WAIT, value, (long)&period) != -EPERM;
}

/* NULL if all are taken. */
static struct probe_question *pose(const struct pending_question *pending, uint32_t ticket)
{
    struct probe_exchange *exchange = pending->exchange;
    const char *path = pending->object->path;
    for (size_t i = 0; i < PROBE_QUESTIONS; i++) {
        struct probe_question *question = &exchange->questions[i];
        if (!atomic_compare_exchange_strong(&question->asked, &(uint32_t){0}, ticket + 1))
            continue;
        question->request = pending->request;
        if (path && *path)
            *(char *)mempcpy(question->path, path, strnlen(path, PATH_MAX - 1)) = '\0';
        else
            proc_self_read_executable(question->path, sizeof question->path);
        atomic_compare_exchange_strong(&question->asked, &(uint32_t){ticket + 1}, ticket);
        exchange->doorbell++;
        sandbox_call(SYS_futex, (long)&exchange->doorbell, FUTEX_WAKE, 1, 0);
        return question;
    }
    return NULL;
}

/* Copies the piece into the reserved memory. The layout's size is UINT32_MAX after a refusal. */
static void take_answer(const struct probe_question *question, const struct probe_request *request,
                        struct probe_layout *layout)
{
    *layout = question->layout;
    if (question->is_refused)
        layout->size = UINT32_MAX;
    if (layout->size <= request->capacity && request->offset < layout->size)
        memcpy((void *)(request->base + request->offset), question->piece,
               MIN(layout->size - request->offset, PROBE_ANSWER_BYTES));
}

static bool ask(struct pending_question *pending, struct probe_layout *layout)
{
    struct probe_exchange *exchange = pending->exchange;
    uint32_t ticket = atomic_fetch_add(&exchange->last_ticket, 2) + 2;
    if (!ticket) /* It has wrapped, and 0 marks a free question. */
        ticket = atomic_fetch_add(&exchange->last_ticket, 2) + 2;
    struct probe_question *question = NULL;
    for (bool has_hope = exchange->is_answering; has_hope;) {
        if (!question || question->asked != ticket)
            question = pose(pending, ticket);
        _Atomic uint32_t *word = &(question ?: exchange->questions)->answered;
        uint32_t answered = *word;
        if (question && answered == ticket) {
            take_answer(question, &pending->request, layout);
            if (atomic_compare_exchange_strong(&question->asked, &(uint32_t){ticket}, 0))
                return true;
        }
        has_hope = wait_a_moment(pending, word, answered);
    }
    return fail(PROBE_FAILURE_NO_ANSWER);
}

/* Images that have been replaced stay mapped, so a new one goes below them. */
static uintptr_t lowest_taken(const struct probed_object *object)
{
    uintptr_t lowest = object->start & -machine_page_size();
    PROBE_IMAGES_FOREACH(image)
    if (image->state != PROBE_IMAGE_FREE && image->object == object->inside &&
        object->start - image->base < REACH / 2)
        lowest = MIN(lowest, image->base);
    return lowest;
}

/* Looks below the object, since the heap grows upwards from the end of a program. Returns 0 if
 * there is no room in reach. */
static uintptr_t reserve_near(const struct probed_object *object, size_t size)
{
    uintptr_t top = lowest_taken(object);
    for (size_t distance = size; distance < REACH && distance < top;
         distance += MAX(size, distance / 8 & -machine_page_size())) {
        void *memory = mmap((void *)(top - distance), size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uintptr_t base = (uintptr_t)memory;
        if (memory == MAP_FAILED)
            return 0;
        if (MAX(base + size, object->end) - MIN(base, object->start) < REACH)
            return base;
        munmap(memory, size);
    }
    return 0;
}

/* Leaves a size other than the image's in `image->layout` if the wanted probes have changed. */
static bool fetch(struct pending_question *pending, struct probe_image *image)
{
    struct probe_request *request = &pending->request;
    uint32_t size = image->layout.size;
    request->capacity = roundup(size, machine_page_size());
    request->base = reserve_near(pending->object, request->capacity);
    if (!request->base)
        return fail(PROBE_FAILURE_NO_MEMORY);
    bool is_whole = true;
    for (request->offset = 0; is_whole && request->offset < size;
         request->offset += PROBE_ANSWER_BYTES)
        is_whole = ask(pending, &image->layout) && image->layout.size == size;
    if (is_whole && sandbox_call(SYS_mprotect, (long)request->base, (long)request->capacity,
                                 PROT_READ | PROT_EXEC, 0) != 0)
        is_whole = fail(PROBE_FAILURE_PROTECTED);
    if (!is_whole)
        munmap((void *)request->base, request->capacity);
    image->base = request->base;
    image->capacity = request->capacity;
    return is_whole;
}

static struct probe_exchange *map_exchange(struct probe_asker *asker)
{
    struct connection *connection = library.connection;
    if (!asker->window && connection)
        events_map_window(connection->events, library.control.probes.exchange, WINDOW_BYTES,
                          &asker->window);
    return asker->window ? (void *)((char *)asker->window + PROBE_BLOCK_OFFSET) : NULL;
}

void probe_asker_deinit(struct probe_asker *asker)
{
    events_unmap(TAKE(asker->window), WINDOW_BYTES);
}

bool probe_ask_for_image(struct probe_asker *asker, const struct probed_object *object,
                         struct probe_image *image)
{
    struct pending_question pending = {map_exchange(asker), object,
                                       .request = {.pid = library.identity.pid,
                                                   .key = object->key,
                                                   .inside = object->inside,
                                                   .bias = object->bias}};
    if (!pending.exchange)
        return fail(PROBE_FAILURE_NO_MEMORY);
    probe_list_entries(pending.request.entries);
    uint64_t known = *probe_known_entry(pending.exchange, object->key);
    image->layout = (struct probe_layout){.size = (uint32_t)known};
    image->bias = object->bias;
    image->object = object->inside;
    if (probe_known_tag(known) != probe_known_tag(object->key) && !ask(&pending, &image->layout))
        return false;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        uint32_t size = image->layout.size;
        if (size == 0 || size == UINT32_MAX)
            return size && fail(PROBE_FAILURE_NO_MEMORY);
        if (fetch(&pending, image))
            return true;
        if (image->layout.size == size)
            return false;
    }
    return fail(PROBE_FAILURE_NO_ANSWER);
}
