/* What runs before and after each probed system call. Like all code that a probe calls, it uses
 * only the general registers: see probe_entry.h.
 *
 * A call is first tried quickly, with signals unblocked. A handler may then jump out at any point,
 * and so may cancellation, so that way changes nothing but the end of the stream. A call that needs
 * more, such as a new stack or name, starts again with signals blocked. */
#include "libcollector/core/own_stack.h"
#include "libcollector/io/io_writing.h"
#include "libcollector/io/quick_hold.h"
#include "libcollector/stacks/stack_capture.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define APART static __attribute__((noinline))
#define RARE static __attribute__((noinline, cold))

RARE void call_out(void (*function)(void *), void *context)
{
    machine_probed_call_out(function, context);
}

IO_INLINE bool renames(const struct io_pending *call)
{
    enum io_family family = io_call_row(call->call)->family;
    return call->renaming || family == IO_FAMILY_CLOSE || family == IO_FAMILY_CONNECT;
}

/* This is done before the call, as another thread may get the same number at once, and after it, as
 * another thread may have read the old name in between. */
RARE void forget_names(const struct io_pending *call)
{
    uint32_t first = io_descriptor_code(call->arguments[call->renaming == IO_RENAMES_SECOND]);
    uint64_t count =
        call->call == IO_CALL_close_range
            ? (uint64_t)((uint32_t)call->arguments[1] - (uint32_t)call->arguments[0]) + 1
            : 1;
    if (call->renaming == IO_RENAMES_FOLDER)
        first = IO_WORKING_FOLDER;
    for (uint32_t i = 0; i < MIN(count, IO_GENERATIONS); i++)
        io_forget_name(first + i);
}

RARE void drop_oldest(struct io_thread *io)
{
    io->depth = 0;
    for (unsigned i = 1; i < IO_NESTING; i++) {
        /* A plain copy might become a call of memmove. */
        for (size_t byte = 0; byte < sizeof *io->pending; byte++)
            ((volatile char *)&io->pending[i - 1])[byte] = ((const char *)&io->pending[i])[byte];
    }
    io->depth = IO_NESTING - 1;
}

/* The place for a new call, which counts once `depth` is raised. */
IO_INLINE struct io_pending *next_pending(struct io_thread *io, const struct probe_frame *frame,
                                          bool is_routine, uint64_t number)
{
    if (UNLIKELY(io->depth == IO_NESTING))
        drop_oldest(io);
    struct io_pending *call = &io->pending[io->depth];
    call->sp = frame->registers[UNWIND_SP];
    call->start_ns = 0;
    call->is_transfer = false;
    call->call = (uint8_t)io_call_of_system_call(number);
    call->renaming = call->call ? 0 : (uint8_t)io_renaming_of_system_call(number);
    machine_probed_arguments(frame, is_routine, call->arguments);
    return call;
}

/* Whether the call is given a path or an address. A message header cannot be read safely here. */
IO_INLINE bool may_have_argument(const struct io_pending *call)
{
    const struct io_call_row *row = io_call_row(call->call);
    if (LIKELY(row->subject == IO_SUBJECT_DESCRIPTOR))
        return false;
    if (row->subject == IO_SUBJECT_PEER)
        return row->family == IO_FAMILY_SEND && call->arguments[4];
    if (row->subject == IO_SUBJECT_MESSAGE || row->subject == IO_SUBJECT_MESSAGES)
        return row->family == IO_FAMILY_SEND;
    return row->subject == IO_SUBJECT_ADDRESS || row->subject == IO_SUBJECT_PATH ||
           row->subject == IO_SUBJECT_PATH_AT;
}

IO_INLINE bool begin_if_stack_is_known(struct library_thread *thread,
                                       const struct probe_frame *frame, struct io_pending *call,
                                       struct io_descriptors descriptors)
{
    struct machine_frame saved;
    const struct machine_frame *caller = machine_probed_borrow(frame, &saved);
    uint32_t stack;
    bool has_stack = stack_capture_quickly(thread, caller, &stack);
    machine_probed_give_back(caller, &saved);
    if (LIKELY(has_stack))
        write_begin(thread, call, stack, descriptors);
    return has_stack;
}

IO_INLINE bool begin_quickly(struct library_thread *thread, const struct probe_frame *frame,
                             struct io_pending *call)
{
    const struct io_thread *io = io_of(thread);
    if (UNLIKELY(events_halted(thread->stream.events))) {
        atomic_fetch_add_explicit(&thread->stream.events->events_dropped, 1, memory_order_relaxed);
        return true;
    }
    struct io_descriptors descriptors =
        io_descriptors_of(io_call_row(call->call)->subject, call->arguments);
    if (!has_room(&thread->stream) || may_have_argument(call) ||
        !io_is_named(io, descriptors.descriptor) || !io_is_named(io, descriptors.source))
        return false;
    return begin_if_stack_is_known(thread, frame, call, descriptors);
}

struct slow_step {
    void (*run)(struct library_thread *thread, const struct slow_step *step);
    const struct probe_frame *frame;
    bool is_routine;
    uint64_t number;
    struct span_moment end; /* of a call that has returned; zeros if it has not been read */
    struct library_thread *thread;
};

static void begin_slowly(struct library_thread *thread, const struct slow_step *step)
{
    struct io_thread *io = io_of(thread);
    struct io_pending *call = next_pending(io, step->frame, step->is_routine, step->number);
    io->depth++;
    if (!call->call || !library_is_recording())
        return;
    struct io_descriptors descriptors =
        io_descriptors_of(io_call_row(call->call)->subject, call->arguments);
    if (!make_room(&thread->stream))
        return;
    if (!io->has_totals)
        io_record_totals(thread);
    struct machine_frame saved;
    const struct machine_frame *caller = machine_probed_borrow(step->frame, &saved);
    uint32_t stack = stack_capture(thread, caller);
    machine_probed_give_back(caller, &saved);
    read_clock(thread);
    if (may_have_argument(call) && !io_record_given_argument(thread, call))
        descriptors.descriptor = IO_NO_DESCRIPTOR;
    io_record_descriptor(thread, descriptors.descriptor);
    io_record_descriptor(thread, descriptors.source);
    if (make_room(&thread->stream))
        write_begin(thread, call, stack, descriptors);
}

static void run_step(void *context)
{
    const struct slow_step *step = context;
    library_depth++;
    step->run(step->thread, step);
    library_depth--;
}

/* Entering comes before the signals are blocked, since a new thread's mask is then looked at. */
static void run_slowly(void *context)
{
    struct slow_step *step = context;
    int saved_errno = errno;
    if (!(library_mode() & IO_OFF) && thread_enter()) {
        thread_leave(library_thread);
        uint64_t mask = signals_block_asynchronous();
        step->thread = thread_enter();
        if (step->thread) {
            own_stack_run_blocked(step->thread, run_step, step);
            thread_leave(step->thread);
        }
        signals_change_mask(SIG_SETMASK, mask);
    }
    errno = saved_errno;
}

/* A call at the same depth of the stack shows that a jump has left the earlier one. */
RARE void forget_left_call(struct io_thread *io, uint64_t sp)
{
    for (unsigned i = 0; i < io->depth; i++)
        if (io->pending[i].sp == sp)
            io->pending[i].sp = 0;
    while (io->depth > 0 && io->pending[io->depth - 1].sp == 0)
        io->depth--;
}

static void read_tid(void *tid)
{
    *(pid_t *)tid = gettid();
}

/* A task that `clone` made without thread-local storage of its own sees another's. */
IO_INLINE bool is_stranger(const struct library_thread *thread)
{
    pid_t tid;
    if (LIKELY(!library.has_raw_threads) || !thread)
        return false;
    call_out(read_tid, &tid);
    return tid != thread->tid;
}

IO_INLINE bool is_wanted(const struct probe_frame *frame, bool is_routine, uint64_t number)
{
    enum io_call_number call = io_call_of_system_call(number);
    uint64_t arguments[MACHINE_CALL_ARGUMENTS];
    if (UNLIKELY(call == IO_CALL_mmap)) {
        machine_probed_arguments(frame, is_routine, arguments);
        if (arguments[3] & MAP_ANONYMOUS)
            return false;
    }
    enum io_family family = io_call_row(call)->family;
    return (call && library_is_recording()) || io_renaming_of_system_call(number) ||
           family == IO_FAMILY_CLOSE || family == IO_FAMILY_CONNECT;
}

RARE void begin_otherwise(const struct probe_frame *frame, bool is_routine, uint64_t number)
{
    struct library_thread *thread = library_thread;
    struct io_pending call;
    call.call = (uint8_t)io_call_of_system_call(number);
    call.renaming = (uint8_t)io_renaming_of_system_call(number);
    machine_probed_arguments(frame, is_routine, call.arguments);
    if (thread && thread->busy)
        io_of(thread)->missed_count += call.call && library_is_recording();
    else if (!is_stranger(thread))
        call_out(run_slowly,
                 &(struct slow_step){begin_slowly, frame, is_routine, .number = number});
    if (renames(&call))
        forget_names(&call);
}

APART void begin_any_call(const struct probe_frame *frame, bool is_routine, uint64_t number)
{
    struct library_thread *thread = library_thread;
    bool is_begun = false;
    if (thread && UNLIKELY(io_of(thread)->depth))
        forget_left_call(io_of(thread), frame->registers[UNWIND_SP]);
    if (!is_wanted(frame, is_routine, number))
        return;
    quick_hold hold;
    if (LIKELY(!is_stranger(thread) && hold_quickly(&hold, thread))) {
        struct io_pending *call = next_pending(io_of(thread), frame, is_routine, number);
        is_begun = !call->call || !library_is_recording() || begin_quickly(thread, frame, call);
        io_of(thread)->depth += is_begun;
        if (UNLIKELY(is_begun && renames(call)))
            forget_names(call);
        release_quickly(&hold, thread);
    }
    if (UNLIKELY(!is_begun))
        begin_otherwise(frame, is_routine, number);
}

/* The call that was made at this depth of the stack, or NULL. */
IO_INLINE struct io_pending *find_pending(struct io_thread *io, const struct probe_frame *frame)
{
    for (unsigned i = io->depth; i-- > 0;)
        if (LIKELY(io->pending[i].sp == frame->registers[UNWIND_SP]))
            return &io->pending[i];
    return NULL;
}

/* The kernel has just written to the message's header, so it can be read. */
IO_INLINE bool has_sender(const struct io_pending *call)
{
    const struct io_call_row *row = io_call_row(call->call);
    const struct msghdr *message = (const struct msghdr *)call->arguments[1];
    return row->family == IO_FAMILY_RECEIVE &&
           (row->subject == IO_SUBJECT_PEER      ? call->arguments[4] != 0
            : row->subject == IO_SUBJECT_MESSAGE ? message->msg_name && message->msg_namelen
                                                 : true);
}

IO_INLINE bool has_plain_result(const struct io_pending *call, int64_t result)
{
    const struct io_call_row *row = io_call_row(call->call);
    return result < 0 || !call->start_ns ||
           (row->family != IO_FAMILY_OPEN && row->subject != IO_SUBJECT_MESSAGES &&
            !has_sender(call));
}

/* What is recorded as the result of a call whose own is plain. */
IO_INLINE int64_t plain_result(const struct io_pending *call, int64_t result)
{
    enum io_family family = io_call_row(call->call)->family;
    if (LIKELY(family <= IO_FAMILY_COPY) || result < 0)
        return result;
    return family == IO_FAMILY_MAP ? (int64_t)call->arguments[1] : 0;
}

/* Also drops the calls of handlers that never returned. */
IO_INLINE void pop_pending(struct library_thread *thread, const struct io_pending *call,
                           int64_t result)
{
    struct io_thread *io = io_of(thread);
    enum io_family family = io_call_row(call->call)->family;
    if (UNLIKELY(renames(call)))
        forget_names(call);
    else if (UNLIKELY(family == IO_FAMILY_OPEN || family == IO_FAMILY_ACCEPT) && result >= 0)
        io_forget_name(io_descriptor_code((uint64_t)result));
    io->depth = (uint32_t)(call - io->pending);
    atomic_store_explicit(&thread->slot->io_start_ns, 0, memory_order_relaxed);
}

static void end_slowly(struct library_thread *thread, const struct slow_step *step)
{
    const struct io_pending *call = find_pending(io_of(thread), step->frame);
    int64_t result = machine_probed_result(step->frame);
    if (!call)
        return;
    pop_pending(thread, call, result);
    if (!call->start_ns)
        return;
    struct span_moment end = step->end.time_ns ? step->end : read_clock(thread);
    const struct io_call_row *row = io_call_row(call->call);
    if (has_plain_result(call, result)) {
        result = plain_result(call, result);
    } else if (row->family == IO_FAMILY_OPEN) {
        io_record_descriptor(thread, io_descriptor_code((uint64_t)result));
    } else {
        if (has_sender(call))
            io_record_sender(thread, call);
        if (row->subject == IO_SUBJECT_MESSAGES)
            result = io_sum_messages(call, result);
    }
    if (make_room(&thread->stream))
        write_end(thread, call, result, end);
}

APART void end_any_call(struct library_thread *thread, const struct probe_frame *frame)
{
    if (!find_pending(io_of(thread), frame))
        return;
    int64_t result = machine_probed_result(frame);
    struct span_moment end = {0};
    bool is_ended = false;
    quick_hold hold;
    if (LIKELY(hold_quickly(&hold, thread))) {
        const struct io_pending *call = find_pending(io_of(thread), frame);
        if (LIKELY(call && call->start_ns))
            end = read_clock(thread);
        is_ended = !call || (has_plain_result(call, result) &&
                             (!call->start_ns || has_room(&thread->stream)));
        if (LIKELY(call && is_ended)) {
            if (LIKELY(call->start_ns))
                write_end(thread, call, plain_result(call, result), end);
            pop_pending(thread, call, result);
        }
        release_quickly(&hold, thread);
    }
    if (UNLIKELY(!is_ended))
        call_out(run_slowly, &(struct slow_step){end_slowly, frame, .end = end});
}

/* The call, if it is a read or a write that takes only a descriptor; or IO_CALL_NONE. */
IO_INLINE enum io_call_number transfer_of_system_call(uint64_t number)
{
    static const uint8_t calls[] = {
#define IO_CALL(number, name, family, subject)                                                     \
    [SYS_##name] =                                                                                 \
        IO_FAMILY_##family <= IO_FAMILY_SEND && IO_SUBJECT_##subject == IO_SUBJECT_DESCRIPTOR      \
            ? (number)                                                                             \
            : IO_CALL_NONE,
#define IO_OLD_CALL(...)
#include "common/format/io_calls.def"
#undef IO_CALL
#undef IO_OLD_CALL
    };
    return LIKELY(number < sizeof calls) ? calls[number] : IO_CALL_NONE;
}

/* Reads and writes on a descriptor are nearly all calls. This is begin_any_call with only what they
 * need, and returns false, having done nothing, if that is not enough. */
IO_INLINE bool begin_transfer(struct library_thread *thread, const struct probe_frame *frame,
                              bool is_routine, uint64_t number)
{
    struct io_thread *io = io_of(thread);
    enum io_call_number call = transfer_of_system_call(number);
    uint64_t arguments[MACHINE_CALL_ARGUMENTS];
    machine_probed_arguments(frame, is_routine, arguments);
    uint32_t code = io_descriptor_code(arguments[0]);
    quick_hold hold;
    if (UNLIKELY(!call) || UNLIKELY(io->depth) || UNLIKELY(library.has_raw_threads) ||
        UNLIKELY(!library_is_recording()) || UNLIKELY(!hold_quickly(&hold, thread)))
        return false;
    io->pending[0].sp = frame->registers[UNWIND_SP];
    io->pending[0].call = (uint8_t)call;
    io->pending[0].renaming = IO_RENAMES_NOTHING;
    io->pending[0].is_transfer = true;
    bool is_begun =
        has_room(&thread->stream) && LIKELY(io_is_named(io, code)) &&
        begin_if_stack_is_known(thread, frame, io->pending, (struct io_descriptors){code, 0});
    io->depth = is_begun;
    release_quickly(&hold, thread);
    return is_begun;
}

IO_INLINE void begin_call(const struct probe_frame *frame, bool is_routine)
{
    uint64_t number = machine_probed_number(frame, is_routine);
    struct library_thread *thread = library_thread;
    if (UNLIKELY(!thread) || UNLIKELY(!begin_transfer(thread, frame, is_routine, number)))
        begin_any_call(frame, is_routine, number);
}

/* The probe's data says whether it is at a call of glibc's cancellable routine. Each kind of site
 * has its own copy of the code, in which the places of the arguments are constants. */
void io_before_call(struct probe_frame *frame)
{
    if (UNLIKELY((library_peek_mode() & IO_OFF) || library_depth))
        return;
    if (*(const bool *)probe_frame_data(frame))
        begin_call(frame, true);
    else
        begin_call(frame, false);
}

/* The counterpart of begin_transfer. */
IO_INLINE bool end_transfer(struct library_thread *thread, const struct probe_frame *frame)
{
    struct io_thread *io = io_of(thread);
    quick_hold hold;
    if (UNLIKELY(!io->pending[0].is_transfer || io->pending[0].sp != frame->registers[UNWIND_SP] ||
                 !hold_quickly(&hold, thread)))
        return false;
    /* The depth is read only now, as a handler's fork may have given the thread a new stream. */
    bool is_ended = LIKELY(io->depth == 1) && has_room(&thread->stream);
    if (is_ended) {
        struct control_thread *slot = thread->slot;
        write_end(thread, io->pending, machine_probed_result(frame), read_clock(thread));
        io->depth = 0;
        atomic_store_explicit(&slot->io_start_ns, 0, memory_order_relaxed);
    }
    release_quickly(&hold, thread);
    return is_ended;
}

void io_after_call(struct probe_frame *frame)
{
    struct library_thread *thread = library_thread;
    if (LIKELY(thread && io_of(thread)->depth) && UNLIKELY(!end_transfer(thread, frame)))
        end_any_call(thread, frame);
}
