/* I/O tracing as experiments and threads come and go. */
#include "common/format/io_totals.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/proc_self.h"
#include "libcollector/io/io_state.h"

#include <errno.h>
#include <pthread.h>

struct io_process io_process;

/* glibc exports these, and no longer declares them. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int);

static void do_nothing(UNUSED void *context)
{
}

/* The probes link their own buffers, since a call of the C library may change any register. */
static ptrdiff_t find_cleanup_list(void)
{
    enum { SEARCHED_WORDS = 128 }; /* a thread's descriptor is larger */
    struct _pthread_cleanup_buffer buffer;
    void *const volatile *words = (void *const *)pthread_self();
    ptrdiff_t offset = 0;
    _pthread_cleanup_push(&buffer, do_nothing, NULL);
    for (size_t i = 0; i < SEARCHED_WORDS && !offset; i++)
        if (words[i] == &buffer)
            offset = (const volatile char *)&words[i] - (char *)__builtin_thread_pointer();
    _pthread_cleanup_pop(&buffer, 0);
    return offset;
}

static bool is_traced(void)
{
    return library.control.settings.features & DATA_IO;
}

static uint32_t open_experiment(void)
{
    if (!is_traced())
        return IO_OFF;
    io_process.cleanup_offset = find_cleanup_list();
    return 0;
}

static void clear_slot(struct library_thread *thread)
{
    thread->enrolment.slot->io_start_ns = 0;
    thread->enrolment.slot->own_reads = (struct control_own_reads){0};
}

static void forget_stream(struct library_thread *thread)
{
    struct io_thread *io = io_of(thread);
    region_release(&io->named);
    memset(io, 0, sizeof *io);
}

static void record_totals_of(struct library_thread *writer, const struct library_thread *thread,
                             const struct control_thread *slot)
{
    char text[256];
    struct record_io_totals totals = {.is_from_outside = thread != writer};
    struct control_own_reads own = slot->own_reads;
    struct stream *stream = &writer->stream;
    int saved_errno = errno;
    proc_self_read_thread_file(thread == writer ? 0 : thread->tid, "io", text, sizeof text);
    if (io_totals_parse(text, own, &totals)) {
        stream_set_context(stream, stream->process, (uint32_t)thread->recorded_tid);
        stream_write(stream, RECORD_IO_TOTALS, clock_now_ns(), &totals);
        stream_set_context(stream, stream->process, (uint32_t)writer->recorded_tid);
    }
    errno = saved_errno;
}

void io_record_totals(struct library_thread *thread)
{
    struct io_thread *io = io_of(thread);
    if (!is_traced() || !library_owns_memory())
        return;
    uint32_t missed_count = atomic_exchange(&io->missed_count, 0);
    if (missed_count)
        STREAM_WRITE(&thread->stream, loss, clock_now_ns(), .count = missed_count,
                     .what = "I/O calls of signal handlers that interrupted the collector");
    io->has_totals = true;
    if (library_is_recording() && !thread->has_ended)
        record_totals_of(thread, thread, thread->slot);
}

static void flush_process(struct library_thread *writer)
{
    io_record_totals(writer);
    if (!is_traced() || !library_is_recording())
        return;
    GLOBAL_LOCK_SCOPE();
    for (struct library_thread *each = library.threads; each; each = each->next)
        if (each != writer && thread_is_enrolled(each))
            record_totals_of(writer, each, each->enrolment.slot);
}

const struct library_hooks io_hooks = {
    .open = open_experiment,
    .enrol = clear_slot,
    .adopt = forget_stream,
    .detach = forget_stream,
    .thread_start = io_record_totals,
    .thread_end = io_record_totals,
    .flush = flush_process,
};
