/* I/O tracing. Pairs the start of each call with its end, and gives it the names of its files. */
#include "analyzer/kinds/io_names.h"
#include "analyzer/model/pass.h"
#include "common/clock.h"
#include "common/text.h"

enum {
    NESTING_LIMIT = 8, /* of calls in signal handlers that interrupt calls */
    LARGEST_ERROR = 4095,
    ENDED_THREADS_KEPT = 1024,
};

#define SHORTEST_SLICE_NS NS_PER_MS

struct named_descriptor {
    struct io_file file;
    enum io_file_type type;
};

struct begun_call {
    uint64_t recorded_ns, start_ns; /* on the experiment's clock, and aligned */
    uint32_t path;
    unsigned call;
    struct named_descriptor subject;
    struct io_file source;
    bool is_by_path;
    bool is_overtaken; /* the thread has begun another call since */
};

struct io_thread_reading {
    struct table places; /* from a descriptor's code to its place in `descriptors`, plus one */
    ARRAY(struct named_descriptor) descriptors;
    ARRAY(struct begun_call) calls; /* the innermost is last */
    struct record_io_argument argument;
    bool has_argument, has_totals, has_own_totals, is_listed, has_ended;
    uint32_t sibling;               /* another listed thread of its process, plus one; or 0 */
    struct record_io_totals totals; /* the kernel's last, plus the calls recorded since */
    uint64_t largest_call_bytes;
    int64_t unended_reads, unended_writes; /* that `totals` does not hold */
};

struct io_reading {
    ARRAY(struct io_thread_reading) threads;
    ARRAY(uint32_t) last_threads; /* by process: the start of its list of threads, plus one */
    /* Calls still follow the record of an end: `exit` flushes stdio after its last handler. So the
     * latest threads that have ended, each plus one, keep their names. */
    uint32_t ended[ENDED_THREADS_KEPT];
    size_t ended_count;
    struct io_file no_file, not_open;
    ARRAY(uint32_t) shown_paths; /* by recorded path, plus one; or 0 */
};

static const struct kind_reader io_reader;

static struct io_reading *reading_of(const struct pass *pass)
{
    return pass_state(pass, &io_reader);
}

static void drop_argument(struct io_thread_reading *thread)
{
    free((char *)thread->argument.path);
    free((void *)thread->argument.address);
    thread->argument = (struct record_io_argument){0};
    thread->has_argument = false;
}

static void deinit_thread(struct io_thread_reading *thread)
{
    drop_argument(thread);
    table_deinit(&thread->places);
    ARRAY_DEINIT(&thread->descriptors);
    ARRAY_DEINIT(&thread->calls);
    thread->has_totals = false;
}

static void deinit_reading(void *state)
{
    struct io_reading *reading = state;
    ARRAY_FOREACH(thread, &reading->threads)
        deinit_thread(thread);
    ARRAY_DEINIT(&reading->threads);
    ARRAY_DEINIT(&reading->last_threads);
    ARRAY_DEINIT(&reading->shown_paths);
}

static void note_descriptor(struct pass *pass, struct io_thread_reading *thread,
                            const struct record_io_descriptor *record)
{
    uint64_t *place = table_insert(&thread->places, (uint32_t)record->descriptor);
    if (!*place)
        *place = thread->descriptors.count + 1;
    *ARRAY_EXTEND_TO(&thread->descriptors, *place - 1) = (struct named_descriptor){
        io_names_descriptor(&pass->model->builder.names, record), record->type};
}

static void note_argument(struct io_thread_reading *thread, const struct record_io_argument *record)
{
    drop_argument(thread);
    thread->argument = (struct record_io_argument){
        string_copy(record->path),
        record->address_size ? memory_copy(record->address, record->address_size) : NULL,
        record->address_size};
    thread->has_argument = true;
}

static const struct named_descriptor *find_descriptor(const struct io_thread_reading *thread,
                                                      uint64_t code)
{
    const uint64_t *place = table_find(&thread->places, (uint32_t)code);
    return place ? &thread->descriptors.items[*place - 1] : NULL;
}

static struct named_descriptor name_subject(const struct pass *pass,
                                            const struct io_thread_reading *thread, uint64_t code,
                                            unsigned call)
{
    const struct named_descriptor *found = find_descriptor(thread, code);
    const struct io_reading *reading = reading_of(pass);
    if (found)
        return *found;
    return (struct named_descriptor){.file = io_call_row(call)->subject == IO_SUBJECT_NONE
                                                 ? reading->no_file
                                                 : reading->not_open};
}

/* A socket that has a peer ignores any other address. */
static void apply_argument(struct pass *pass, struct io_thread_reading *thread,
                           struct begun_call *call)
{
    if (!thread->has_argument)
        return;
    call->is_by_path = *thread->argument.path;
    if (call->is_by_path || call->subject.type != IO_FILE_STREAM)
        call->subject.file = io_names_argument(&pass->model->builder.names, &thread->argument,
                                               call->subject.file, call->subject.type);
    drop_argument(thread);
}

/* A copy is both a read and a write. Its time is the write's. */
static void charge_call(struct event *event, const struct io_event *io)
{
    enum io_family family = io_call_row(io->call)->family;
    bool reads = io_family_reads(family), writes = io_family_writes(family);
    if (!io_family_is_counted(family))
        return;
    if (reads || family == IO_FAMILY_COPY) {
        event_charge(event, METRIC_IO_READ_COUNT, 1);
        event_charge(event, METRIC_IO_READ_BYTES, (double)io->bytes);
    }
    if (writes || family == IO_FAMILY_COPY) {
        event_charge(event, METRIC_IO_WRITE_COUNT, 1);
        event_charge(event, METRIC_IO_WRITE_BYTES, (double)io->bytes);
        event_charge(event, METRIC_IO_WRITE_TIME, (double)io->duration_ns);
    } else if (reads) {
        event_charge(event, METRIC_IO_READ_TIME, (double)io->duration_ns);
    } else {
        event_charge(event, METRIC_IO_OTHER_COUNT, 1);
        event_charge(event, METRIC_IO_OTHER_TIME, (double)io->duration_ns);
    }
    if (io->error)
        event_charge(event, METRIC_IO_ERROR_COUNT, 1);
}

/* Completes `io` and `event`, which has its thread and the time at which the call ends. */
static void make_event(const struct catalog *catalog, const struct begun_call *call,
                       struct io_event *io, struct event *event)
{
    const struct catalog_experiment *experiment = &catalog->experiments.items[event->experiment];
    event->start_ns = MIN(call->start_ns, event->time_ns);
    uint64_t elapsed_ns = event->time_ns - event->start_ns;
    uint64_t cpu_ns = elapsed_ns - MIN(io->waited_ns, elapsed_ns);
    io->call = call->call;
    io->file = call->subject.file;
    io->source = call->source;
    io->is_by_path = call->is_by_path;
    io->duration_ns = experiment->gaps.count
                          ? catalog_recorded_ns(
                                experiment, (struct time_interval){event->start_ns, event->time_ns})
                          : elapsed_ns;
    io->waited_ns = io->duration_ns - MIN(cpu_ns, io->duration_ns);
    event->record = &io->record;
    event->path = call->path;
    charge_call(event, io);
}

/* Makes up the end of a call that has none. Nothing is known of the time after recording halted. */
static struct error *visit_unended(const struct pass *pass, uint32_t thread,
                                   const struct begun_call *call, uint64_t time_ns,
                                   event_visitor *visit, void *context)
{
    const struct catalog *catalog = &pass->model->catalog;
    struct event event = {.thread = thread, .scale = 1};
    event.process = catalog->threads.items[thread].process;
    event.experiment = catalog->processes.items[event.process].experiment;
    const struct catalog_experiment *experiment = &catalog->experiments.items[event.experiment];
    if (experiment->status.halt != HALT_NONE)
        time_ns = MIN(time_ns, experiment->status.halt_ns + experiment->clock_offset_ns);
    event.time_ns = call->is_overtaken ? call->start_ns : MAX(time_ns, call->start_ns);
    struct io_event io = {.record = {.kind = RECORD_IO_END,
                                     .tid = catalog->threads.items[thread].tid,
                                     .time_ns = event.time_ns - experiment->clock_offset_ns},
                          .waited_ns = UINT64_MAX,
                          .is_unfinished = !call->is_overtaken,
                          .is_abandoned = call->is_overtaken};
    make_event(catalog, call, &io, &event);
    return visit(context, &event);
}

static void deliver_unended(struct pass *pass, uint32_t thread, const struct begun_call *call,
                            uint64_t time_ns)
{
    if (!pass->error)
        pass->error = visit_unended(pass, thread, call, time_ns, pass->visit, pass->context);
}

static void count_unended(struct io_thread_reading *thread, unsigned call, int change)
{
    enum io_family family = io_call_row(call)->family;
    thread->unended_reads += family == IO_FAMILY_READ ? change : 0;
    thread->unended_writes += family == IO_FAMILY_WRITE ? change : 0;
}

/* From version 2.41, glibc's `read` and the like make their system call through two shared helpers.
 * They are not exported, so they have no names in a stripped library. */
static uint32_t drop_shared_helpers(struct stack_builder *builder, uint32_t path)
{
    enum { HELPERS = 2 };
    for (unsigned i = 0; i < HELPERS && path > UNATTRIBUTED_PATH; i++) {
        uint32_t caller = builder->paths.items[path].parent;
        struct path_end end = stack_builder_path_end(builder, path);
        if (caller <= UNATTRIBUTED_PATH ||
            stack_builder_path_object(builder, caller) != end.object ||
            !(strstr(end.name, "syscall_cancel") || text_starts_with(end.name, "<libc.so.6+")))
            break;
        path = caller;
    }
    return path;
}

static uint32_t shown_path(struct pass *pass, uint32_t path)
{
    uint32_t *shown = ARRAY_EXTEND_TO(&reading_of(pass)->shown_paths, path);
    if (UNLIKELY(!*shown))
        *shown = drop_shared_helpers(&pass->model->builder, path) + 1;
    return *shown - 1;
}

static void begin_call(struct pass *pass, struct io_thread_reading *thread,
                       const struct event *event)
{
    const struct record_io_begin *record = &event->record->io_begin;
    struct begun_call call = {
        .recorded_ns = event->record->time_ns,
        .start_ns = event->time_ns,
        .path = shown_path(pass, event->path),
        .call = record->call < IO_CALL_LIMIT ? record->call : IO_CALL_NONE,
    };
    call.subject = name_subject(pass, thread, record->descriptor, call.call);
    if (io_call_row(call.call)->family == IO_FAMILY_COPY)
        call.source = name_subject(pass, thread, record->source, call.call).file;
    apply_argument(pass, thread, &call);
    if (thread->calls.count > 0)
        ARRAY_LAST(&thread->calls)->is_overtaken = true;
    if (thread->calls.count == NESTING_LIMIT) {
        deliver_unended(pass, event->thread, &thread->calls.items[0], event->time_ns);
        ARRAY_REMOVE(&thread->calls, 0);
    }
    ARRAY_PUSH(&thread->calls, call);
    count_unended(thread, call.call, 1);
}

/* Follows the kernel's own counts, which leave out sockets' own calls and `splice`. */
static void count_as_kernel(struct io_thread_reading *thread, const struct io_event *io)
{
    enum io_family family = io_call_row(io->call)->family;
    bool is_both = io->call == IO_CALL_sendfile || io->call == IO_CALL_copy_file_range;
    if (family == IO_FAMILY_READ || is_both) {
        thread->totals.read_calls++;
        thread->totals.read_bytes += io->bytes;
    }
    if (family == IO_FAMILY_WRITE || is_both) {
        thread->totals.write_calls++;
        thread->totals.write_bytes += io->bytes;
    }
    if (family == IO_FAMILY_READ || family == IO_FAMILY_WRITE || is_both)
        thread->largest_call_bytes = MAX(thread->largest_call_bytes, io->bytes);
}

/* A file that was opened has the name of its descriptor, as in the calls that follow. */
static void take_result(const struct io_thread_reading *thread, struct begun_call *call,
                        int64_t result, struct io_event *io)
{
    enum io_family family = io_call_row(call->call)->family;
    if (result < 0) {
        io->error = (unsigned)-MAX(result, -LARGEST_ERROR);
    } else if (family == IO_FAMILY_OPEN) {
        const struct named_descriptor *opened =
            find_descriptor(thread, io_descriptor_code((uint64_t)result));
        if (opened)
            call->subject = *opened;
    } else if (io_family_reads(family) || io_family_writes(family) || family == IO_FAMILY_COPY ||
               family == IO_FAMILY_MAP) {
        io->bytes = (uint64_t)result;
    }
}

static void end_call(struct pass *pass, struct io_thread_reading *thread, struct event *event)
{
    const struct record *record = event->record;
    size_t depth = thread->calls.count;
    while (depth > 0 && thread->calls.items[depth - 1].recorded_ns != record->io_end.start_ns)
        depth--;
    if (depth == 0)
        return drop_argument(thread);
    for (; thread->calls.count > depth; thread->calls.count--) {
        ARRAY_LAST(&thread->calls)->is_overtaken = true;
        deliver_unended(pass, event->thread, ARRAY_LAST(&thread->calls), event->time_ns);
    }
    struct begun_call *call = &thread->calls.items[--thread->calls.count];
    struct io_event io = {.record = *record, .waited_ns = record->io_end.waited_ns};
    apply_argument(pass, thread, call);
    take_result(thread, call, record->io_end.result, &io);
    make_event(&pass->model->catalog, call, &io, event);
    count_as_kernel(thread, &io);
    count_unended(thread, io.call, -1);
    pass_deliver(pass, event);
    event->record = record;
}

/* A call that was cancelled, or left by a jump, may have moved bytes. It is no raw call. */
static void excuse_unended(struct io_thread_reading *thread)
{
    uint64_t reads = (uint64_t)MAX(thread->unended_reads, 0);
    uint64_t writes = (uint64_t)MAX(thread->unended_writes, 0);
    thread->unended_reads = thread->unended_writes = 0;
    thread->totals.read_calls += reads;
    thread->totals.read_bytes += reads * thread->largest_call_bytes;
    thread->totals.write_calls += writes;
    thread->totals.write_bytes += writes * thread->largest_call_bytes;
}

static void compare_totals(struct pass *pass, struct io_thread_reading *thread, struct event event)
{
    const struct record_io_totals *now = &event.record->io_totals, *known = &thread->totals;
    if (!now->is_from_outside)
        excuse_unended(thread);
    struct io_surplus surplus = {
        .record = *event.record,
        .read_calls = (int64_t)(now->read_calls - known->read_calls),
        .write_calls = (int64_t)(now->write_calls - known->write_calls),
        .read_bytes = (int64_t)(now->read_bytes - known->read_bytes),
        .write_bytes = (int64_t)(now->write_bytes - known->write_bytes),
        .storage_read_bytes = now->storage_read_bytes - known->storage_read_bytes,
        .storage_write_bytes = now->storage_write_bytes - known->storage_write_bytes,
        .largest_call_bytes = thread->largest_call_bytes,
        .starts_exactly = !known->is_from_outside,
    };
    /* A reading from outside may be stored after a later one of the thread's own. */
    if (thread->has_totals && (now->storage_read_bytes < known->storage_read_bytes ||
                               now->storage_write_bytes < known->storage_write_bytes))
        return;
    event.record = &surplus.record;
    /* The thread's first own reading comes with its first traced call. Before that, it may have run
     * while the probes were still going in. */
    if (thread->has_totals && (now->is_from_outside || thread->has_own_totals))
        pass_deliver(pass, &event);
    thread->has_own_totals |= !now->is_from_outside;
    thread->totals = *now;
    thread->has_totals = true;
}

static void take_io(struct pass *pass, struct event *event)
{
    struct io_reading *reading = reading_of(pass);
    if (event->thread == ANY_THREAD)
        return;
    if (UNLIKELY(!reading->no_file.name)) {
        reading->no_file = io_names_nothing(&pass->model->builder.names, false);
        reading->not_open = io_names_nothing(&pass->model->builder.names, true);
    }
    struct io_thread_reading *thread = ARRAY_EXTEND_TO(&reading->threads, event->thread);
    if (UNLIKELY(!thread->is_listed)) {
        uint32_t *last = ARRAY_EXTEND_TO(&reading->last_threads, event->process);
        thread->sibling = *last;
        thread->is_listed = true;
        *last = event->thread + 1;
    }
    if (event->record->kind == RECORD_IO_BEGIN)
        begin_call(pass, thread, event);
    else if (event->record->kind == RECORD_IO_END)
        end_call(pass, thread, event);
    else if (event->record->kind == RECORD_IO_DESCRIPTOR)
        note_descriptor(pass, thread, &event->record->io_descriptor);
    else if (event->record->kind == RECORD_IO_ARGUMENT)
        note_argument(thread, &event->record->io_argument);
    else
        compare_totals(pass, thread, *event);
}

static void end_thread(struct pass *pass, uint32_t index, uint64_t time_ns)
{
    struct io_reading *reading = reading_of(pass);
    struct io_thread_reading *thread = &reading->threads.items[index];
    ARRAY_FOREACH(call, &thread->calls)
        deliver_unended(pass, index, call, time_ns);
    thread->calls.count = 0;
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    uint32_t *oldest = &reading->ended[reading->ended_count++ % ENDED_THREADS_KEPT];
    if (*oldest)
        deinit_thread(&reading->threads.items[*oldest - 1]);
    *oldest = index + 1;
}

static void end_threads(struct pass *pass, const struct event *cause, uint32_t process,
                        uint32_t only)
{
    const struct io_reading *reading = reading_of(pass);
    if (only < reading->threads.count)
        end_thread(pass, only, cause->time_ns);
    if (only != ANY_THREAD || process >= reading->last_threads.count)
        return;
    for (uint32_t each = reading->last_threads.items[process]; each;
         each = reading->threads.items[each - 1].sibling)
        end_thread(pass, each - 1, cause->time_ns);
}

static struct error *each_open_call(const struct pass *pass, uint32_t experiment,
                                    event_visitor *visit, void *context)
{
    const struct catalog *catalog = &pass->model->catalog;
    const struct io_reading *reading = reading_of(pass);
    for (uint32_t i = 0; i < reading->threads.count; i++) {
        if (catalog->processes.items[catalog->threads.items[i].process].experiment != experiment)
            continue;
        ARRAY_FOREACH(call, &reading->threads.items[i].calls)
            TRY(visit_unended(pass, i, call, catalog->experiments.items[experiment].end_ns, visit,
                              context));
    }
    return NULL;
}

static char *name_call_slice(UNUSED struct analysis *analysis, const struct event *event,
                             struct timeline_slice *slice)
{
    const struct io_event *io = io_event_of(event);
    if (!io || io->duration_ns < SHORTEST_SLICE_NS || event->charge_count == 0)
        return NULL;
    slice->kind = SLICE_CALL;
    slice->category = "I/O";
    return string_format("%s %s", io_call_row(io->call)->name, io->file.name);
}

static const struct kind_reader io_reader = {
    .kind = DATA_IO,
    .optional_metrics = METRIC_BIT(METRIC_IO_READ_COUNT) | METRIC_BIT(METRIC_IO_WRITE_COUNT) |
                        METRIC_BIT(METRIC_IO_OTHER_COUNT) | METRIC_BIT(METRIC_IO_ERROR_COUNT),
    .state_size = sizeof(struct io_reading),
    .deinit_state = deinit_reading,
    .take = take_io,
    .end = end_threads,
    .each_unfinished = each_open_call,
    .name_slice = name_call_slice,
};
REGISTRY_ADD(kind_readers, io_reader);
