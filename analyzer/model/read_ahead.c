#include "analyzer/model/read_ahead.h"

#include <pthread.h>
#include <signal.h>

enum {
    QUEUE_BATCHES = 12,
    /* The thread, once it has filled the queue, sleeps until this much is free. */
    REFILL_BATCHES = QUEUE_BATCHES / 2,
    HEADER_WORDS = offsetof(struct record, fields) / sizeof(uint64_t),
    RECORD_WORDS = sizeof(struct record) / sizeof(uint64_t),
    /* Most kinds have no more fields, and a copy of fixed size is quickest. */
    SHORT_WORDS = HEADER_WORDS + 3,
    BATCH_WORDS = BATCH_RECORDS * SHORT_WORDS,
};

struct read_ahead {
    struct reader *reader;
    uint8_t words[RECORD_KIND_LIMIT]; /* of a record of each kind; 0 if it holds pointers */
    struct batch *queue[QUEUE_BATCHES];
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, taken; /* the batch taken last is still in use */
    bool is_at_end, is_cancelled;
};

static void copy_pointed_fields(struct batch *batch, struct record *record)
{
    const char *codings = record_layouts[record->kind].codings;
    for (union record_field *field = record->fields; *codings; codings++, field++) {
        if (*codings == FIELD_TEXT)
            field->pointer = *ARRAY_PUSH(&batch->texts, string_copy(field->pointer));
        else if (*codings == FIELD_BYTES && field[1].number)
            field->pointer =
                *ARRAY_PUSH(&batch->texts, memory_copy(field->pointer, field[1].number));
    }
}

/* Returns whether there may be more. */
static bool fill(struct read_ahead *ahead, struct batch **slot)
{
    struct batch *batch = *slot = *slot ?: memory_allocate(sizeof *batch);
    string_array_deinit(&batch->texts);
    uint64_t *next = ARRAY_RESERVE(&batch->storage, BATCH_WORDS + RECORD_WORDS);
    const uint64_t *end = next + BATCH_WORDS;
    const struct record *record;
    size_t count = 0;
    while (next < end && (record = reader_next(ahead->reader))) {
        size_t words = ahead->words[record->kind];
        batch->records[count++] = (const struct record *)next;
        if (LIKELY(words == SHORT_WORDS)) {
            memcpy(next, record, SHORT_WORDS * sizeof *next);
        } else {
            memcpy(next, record, sizeof *record);
            if (!words)
                copy_pointed_fields(batch, (struct record *)next);
        }
        next += words ?: RECORD_WORDS;
    }
    const struct reader_status *status = reader_status(ahead->reader);
    batch->count = count;
    batch->fraction =
        (double)MIN(status->read_bytes, status->size_bytes) / (double)(status->size_bytes + 1);
    return next >= end;
}

static void *fill_queue(void *context)
{
    struct read_ahead *ahead = context;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_at_end && !ahead->is_cancelled) {
        if (ahead->filled - ahead->taken == QUEUE_BATCHES - 1) {
            pthread_cond_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        pthread_mutex_unlock(&ahead->lock);
        bool has_more = fill(ahead, &ahead->queue[ahead->filled % QUEUE_BATCHES]);
        pthread_mutex_lock(&ahead->lock);
        ahead->filled++;
        ahead->is_at_end = !has_more;
        pthread_cond_signal(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

/* Signals stay with the thread that has always taken them. */
static bool start_thread(struct read_ahead *ahead)
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    bool has_started = pthread_create(&ahead->thread, NULL, fill_queue, ahead) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return has_started;
}

struct read_ahead *read_ahead_create(struct reader *reader)
{
    struct read_ahead *ahead = memory_allocate(sizeof *ahead);
    *ahead = (struct read_ahead){
        .reader = reader, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (size_t kind = 0; kind < RECORD_KIND_LIMIT; kind++) {
        const char *codings = record_layouts[kind].codings;
        if (!strchr(codings, FIELD_TEXT) && !strchr(codings, FIELD_BYTES))
            ahead->words[kind] = MAX(HEADER_WORDS + strlen(codings), SHORT_WORDS);
    }
    return ahead;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
    if (ahead->has_thread) {
        pthread_mutex_lock(&ahead->lock);
        ahead->is_cancelled = true;
        pthread_cond_signal(&ahead->changed);
        pthread_mutex_unlock(&ahead->lock);
        pthread_join(ahead->thread, NULL);
    }
    for (size_t i = 0; i < QUEUE_BATCHES && ahead->queue[i]; i++) {
        string_array_deinit(&ahead->queue[i]->texts);
        ARRAY_DEINIT(&ahead->queue[i]->storage);
        free(ahead->queue[i]);
    }
    free(ahead);
}

const struct batch *read_ahead_next(struct read_ahead *ahead)
{
    if (!ahead->has_thread && !ahead->is_at_end) {
        struct batch **slot = &ahead->queue[ahead->filled++ % QUEUE_BATCHES];
        ahead->is_at_end = !fill(ahead, slot);
        ahead->has_thread = !ahead->is_at_end && start_thread(ahead);
    }
    pthread_mutex_lock(&ahead->lock);
    while (ahead->taken == ahead->filled && !ahead->is_at_end)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    const struct batch *batch =
        ahead->taken < ahead->filled ? ahead->queue[ahead->taken++ % QUEUE_BATCHES] : NULL;
    if (ahead->filled - ahead->taken <= REFILL_BATCHES)
        pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    return batch;
}
