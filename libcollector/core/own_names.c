#include "libcollector/core/own_names.h"

#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/core/proc_self.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

/* Follows the kernel's rule for /proc/PID/cmdline: if the last argument has lost its end, the title
 * is one string. */
static void read_title(const struct own_title *title, char text[NAMES_TITLE_SIZE])
{
    size_t most = MIN(title->room, (size_t)NAMES_TITLE_SIZE - 1);
    size_t length = title->arguments[title->size - 1] ? strnlen(title->arguments, most)
                                                      : MIN(title->size, most);
    while (length > 0 && (!title->arguments[length - 1] || title->arguments[length - 1] == ' '))
        length--;
    for (size_t i = 0; i < length; i++)
        text[i] = title->arguments[i] ?: ' ';
    text[length] = '\0';
}

/* On the first stack, the strings lie between the random bytes and the program's path. A program
 * that was running may have pointed its arguments elsewhere. */
void names_find_title(int count, char **arguments)
{
    struct own_title *title = &library.title;
    uintptr_t lowest = getauxval(AT_RANDOM), end = getauxval(AT_EXECFN);
    uintptr_t first = count > 0 ? (uintptr_t)arguments[0] : 0;
    if (!lowest || first <= lowest || first >= end)
        return;
    const char *last = arguments[count - 1];
    if ((uintptr_t)last < first || (uintptr_t)last >= end)
        last = arguments[0];
    title->room = end - first;
    title->size =
        MIN((uintptr_t)last - first + strnlen(last, end - (uintptr_t)last) + 1, title->room);
    title->arguments = arguments[0];
    read_title(title, title->recorded);
}

static void write_title(struct stream *stream, pid_t tid, uint64_t time_ns, const char *text)
{
    uint32_t writer = stream->tid;
    stream_set_context(stream, stream->process, (uint32_t)tid);
    STREAM_WRITE(stream, title, time_ns, .text = text);
    stream_set_context(stream, stream->process, writer);
}

void names_record_title(struct stream *stream)
{
    struct own_title *title = &library.title;
    if (!title->arguments || atomic_exchange(&title->is_in_use, true))
        return;
    read_title(title, title->latest);
    if (strcmp(title->latest, title->recorded) != 0) {
        memcpy(title->recorded, title->latest, sizeof title->recorded);
        write_title(stream, 0, clock_now_ns(), title->recorded);
    }
    title->is_in_use = false;
}

void names_record_all(struct library_thread *writer)
{
    names_record_title(&writer->stream);
    thread_record_name(writer, &writer->stream);
    GLOBAL_LOCK_SCOPE();
    for (struct library_thread *each = library.threads; each; each = each->next) {
        char name[THREAD_NAME_SIZE + 1];
        if (each != writer && thread_is_enrolled(each) &&
            proc_self_read_thread_name(each->tid, name, sizeof name) &&
            strncmp(name, each->name, sizeof each->name) != 0)
            write_title(&writer->stream, each->recorded_tid, clock_now_ns(), name);
    }
}

/* A program that sets its title often sets its name along with it. */
void names_note_renaming(void)
{
    struct library_thread *thread =
        connection_is_open() && library_owns_memory() ? thread_enter() : NULL;
    if (!thread)
        return;
    thread->name[0] = '\0'; /* Another thread may have renamed it since this was recorded. */
    if (!events_halted(thread->stream.events) && !thread->has_ended) {
        thread_record_name(thread, &thread->stream);
        names_record_title(&thread->stream);
    }
    thread_leave(thread);
}

int wrap_pthread_setname_np(pthread_t named, const char *name)
{
    library_mode();
    clockid_t clock;
    /* The thread may be gone once it has its name. */
    bool is_other = named != pthread_self() && connection_is_open() &&
                    pthread_getcpuclockid(named, &clock) == 0;
    int error = library.real.pthread_setname_np(named, name), saved_errno = errno;
    struct library_thread *thread = !error && is_other ? thread_enter() : NULL;
    if (thread) {
        pid_t tid = thread_of_cpu_clock(clock);
        pid_t recorded_tid = identity_of_owner(tid) ?: identity_of_thread(tid);
        if (!events_halted(thread->stream.events))
            write_title(&thread->stream, recorded_tid, clock_now_ns(), name);
        thread_leave(thread);
    } else if (!error && !is_other) {
        names_note_renaming();
    }
    errno = saved_errno;
    return error;
}

WRAPPED_EXPORT(pthread_setname_np)
