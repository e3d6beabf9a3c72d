/* gprofng's experiment directory, version 12.4. All processes become one, with all their threads.
 * log.xml declares the layout of the event records, so one structure serves every file. */
#include "analyzer/export/gprofng/code.h"
#include "analyzer/model/io_event.h"
#include "analyzer/model/whole_number.h"
#include "common/arch/arch.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/records.h"

#include <errno.h>
#include <math.h>

enum file_index {
    PROFILE,
    HEAPTRACE,
    SYNCTRACE,
    IOTRACE,
    HWCOUNTERS,
    FRAMEINFO,
    OVERVIEW,
    MAP,
    LOG,
    FILE_COUNT
};

static const char *const file_names[FILE_COUNT] = {"profile",  "heaptrace",  "synctrace",
                                                   "iotrace",  "hwcounters", "data.frameinfo",
                                                   "overview", "map.xml",    "log.xml"};

/* The record kind of each file of events, and the names of its `values`. The reader insists on 32
 * bits for the first few, which are then the low halves. */
static const struct {
    uint16_t kind;
    size_t narrow_count;
    const char *fields[4];
} layouts[] = {
    [PROFILE] = {8, 2, {"MSTATE", "NTICK"}},
    [HEAPTRACE] = {5, 1, {"HTYPE", "HSIZE", "HVADDR", "HOVADDR"}},
    [SYNCTRACE] = {2, 0, {"SRQST", "SOBJ"}},
    [IOTRACE] = {14, 2, {"IOTYPE", "IOFD", "IONBYTE", "IORQST"}},
    [HWCOUNTERS] = {3, 1, {"HWCTAG", "HWCINT"}},
};

enum { CPU_STATE = 10, HEAP_MALLOC = 0, HEAP_FREE = 1 };
enum { IO_READ = 0, IO_WRITE = 1, IO_OTHER = 4, IO_FAILED = 5 /* is added */ };

struct event_record {
    uint16_t size, kind;
    uint32_t thread;
    uint64_t time_ns, stack_id;
    uint64_t values[4];
};

struct gprofng_conversion {
    const struct view *view;
    const struct catalog *catalog;
    const char *folder;
    FILE *files[FILE_COUNT];
    number_array written_stacks;
    double unwritten_cpu_ns; /* ticks are whole microseconds */
};

static void put_event(struct gprofng_conversion *out, enum file_index file,
                      const struct event *event, struct event_record record)
{
    if (export_mark(&out->written_stacks, event->stack))
        gprofng_put_stack(out->files[FRAMEINFO], analysis_stacks(out->view->analysis),
                          event->stack);
    record.size = sizeof record;
    record.kind = layouts[file].kind;
    record.thread = event->thread + 1;
    record.time_ns = event->time_ns;
    record.stack_id = event->stack + 1;
    fwrite(&record, sizeof record, 1, out->files[file]);
}

#define PUT(out, file, event, ...)                                                                 \
    put_event(out, file, event, (struct event_record){.values = {__VA_ARGS__}})

/* Only the metrics are written, and not the files. gprofng counts a failed call as nothing else. */
static void put_io(struct gprofng_conversion *out, const struct event *event)
{
    static const struct {
        unsigned type, count, bytes, time;
    } parts[] = {{IO_READ, METRIC_IO_READ_COUNT, METRIC_IO_READ_BYTES, METRIC_IO_READ_TIME},
                 {IO_WRITE, METRIC_IO_WRITE_COUNT, METRIC_IO_WRITE_BYTES, METRIC_IO_WRITE_TIME},
                 {IO_OTHER, METRIC_IO_OTHER_COUNT, METRIC_LIMIT, METRIC_IO_OTHER_TIME}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (event_charge_of(event, parts[i].count) == 0)
            continue;
        PUT(out, IOTRACE, event, parts[i].type + (io_event_of(event)->error ? IO_FAILED : 0), 0,
            whole_number(event_charge_of(event, parts[i].bytes)),
            event->time_ns - whole_number(event_charge_of(event, parts[i].time)));
    }
}

static struct error *convert_event(void *context, const struct event *event)
{
    struct gprofng_conversion *out = context;
    const struct record *record = event->record;
    /* Keeps the blocks of different processes apart. */
    uint64_t space = (uint64_t)event->process << ARCH_ADDRESS_BITS;
    if (record->kind == RECORD_CLOCK) {
        out->unwritten_cpu_ns += event_charge_of(event, METRIC_CPU);
        uint64_t ticks = whole_number(out->unwritten_cpu_ns / NS_PER_US);
        out->unwritten_cpu_ns -= (double)(ticks * NS_PER_US);
        PUT(out, PROFILE, event, CPU_STATE, ticks);
    } else if (record->kind == RECORD_ALLOCATION) {
        PUT(out, HEAPTRACE, event, HEAP_MALLOC,
            llround((double)record->allocation.size * event->scale),
            space + record->allocation.address);
    } else if (record->kind == RECORD_RELEASE && event->released) {
        PUT(out, HEAPTRACE, event, HEAP_FREE, 0, space + event->released->address);
    } else if (record->kind == RECORD_WAIT_END) {
        PUT(out, SYNCTRACE, event,
            event->time_ns - whole_number(event_charge_of(event, METRIC_SYNC_TIME)),
            event->wait->object);
    } else if (io_event_of(event)) {
        put_io(out, event);
    } else if (record->kind == RECORD_COUNTER_HIT && event->charge_count) {
        PUT(out, HWCOUNTERS, event, event->charges[0].metric - METRIC_FIRST_COUNTER,
            whole_number(event->charges[0].value));
    }
    return NULL;
}

static void put_layout(FILE *log, enum file_index file)
{
    fprintf(log, "<profpckt kind=\"%u\">\n", layouts[file].kind);
    const char *format = "<field name=\"%s\" offset=\"%zu\" type=\"%s\"/>\n";
    fprintf(log, format, "THRID", offsetof(struct event_record, thread), "INT32");
    fprintf(log, format, "LWPID", offsetof(struct event_record, thread), "INT32");
    fprintf(log, format, "TSTAMP", offsetof(struct event_record, time_ns), "INT64");
    fprintf(log, format, "FRINFO", offsetof(struct event_record, stack_id), "INT64");
    for (size_t i = 0; i < COUNT_OF(layouts[file].fields) && layouts[file].fields[i]; i++)
        fprintf(log, format, layouts[file].fields[i],
                offsetof(struct event_record, values) + i * sizeof(uint64_t),
                i < layouts[file].narrow_count ? "INT32" : "INT64");
    fputs("</profpckt></profile>\n", log);
}

static void put_layouts(FILE *log, const struct catalog *catalog)
{
    static const struct {
        unsigned metric;
        const char *element;
    } kinds[] = {[PROFILE] = {METRIC_CPU, "\"profile\" ptimer=\"1\" numstates=\"1\""},
                 [HEAPTRACE] = {METRIC_HEAP_ALLOC_COUNT, "\"heaptrace\""},
                 [SYNCTRACE] = {METRIC_SYNC_TIME, "\"synctrace\" threshold=\"0\" scope=\"1\""},
                 [IOTRACE] = {METRIC_IO_READ_COUNT, "\"iotrace\""}};
    for (size_t file = 0; file < COUNT_OF(kinds); file++) {
        if (catalog->metrics[kinds[file].metric].is_recorded) {
            fprintf(log, "<profile name=%s>\n", kinds[file].element);
            put_layout(log, file);
        }
    }
    for (unsigned metric = METRIC_FIRST_COUNTER; metric < catalog->metric_count; metric++) {
        static const char *const attributes[] = {"hwcname", "int_name", "metric"};
        fputs("<profile name=\"hwsimctr\"", log);
        for (size_t i = 0; i < COUNT_OF(attributes); i++) {
            fprintf(log, " %s=\"", attributes[i]);
            gprofng_put_xml_text(log, catalog->metrics[metric].name);
            putc('"', log);
        }
        fprintf(
            log,
            " cpuver=\"0\" reg_num=\"0\" interval=\"1\" memop=\"0\" timecvt=\"0\" tag=\"%u\">\n",
            metric - METRIC_FIRST_COUNTER);
        put_layout(log, HWCOUNTERS);
    }
}

static void put_time(FILE *log, const char *kind, uint64_t time_ns)
{
    fprintf(log, "<event kind=\"%s\" tstamp=\"%lu.%09lu\"", kind, time_ns / NS_PER_S,
            time_ns % NS_PER_S);
}

static void put_point(struct gprofng_conversion *out, const struct sample_point *point, unsigned id)
{
    uint64_t elapsed_ns = point->time_ns - out->catalog->start_ns;
    struct {
        int32_t id, thread_count;
        struct timespec time, created, ended, elapsed, user, system, others[14];
        uint64_t minor_faults, major_faults, swaps_blocks_messages_signals[6];
        uint64_t voluntary_switches, involuntary_switches, unused[12];
    } record = {
        .id = (int32_t)id,
        .thread_count = 1,
        .time = clock_timespec(point->time_ns),
        .elapsed = clock_timespec(elapsed_ns),
        .user = clock_timespec(point->use.user_ns),
        .system = clock_timespec(point->use.system_ns),
        .minor_faults = point->use.minor_faults,
        .major_faults = point->use.major_faults,
        .voluntary_switches = point->use.voluntary_switches,
        .involuntary_switches = point->use.involuntary_switches,
    };
    _Static_assert(sizeof record == 504, "the size of gprofng's record");
    fwrite(&record, sizeof record, 1, out->files[OVERVIEW]);
    put_time(out->files[LOG], "sample", elapsed_ns);
    fprintf(out->files[LOG], " id=\"%u\" label=\"", id);
    gprofng_put_xml_text(out->files[LOG], point->label);
    fputs("\"/>\n", out->files[LOG]);
}

static void put_log(struct gprofng_conversion *out)
{
    const struct catalog *catalog = out->catalog;
    FILE *log = out->files[LOG];
    fprintf(log,
            "<experiment version=\"12.4\"></experiment>\n<collector>" PACKAGE_STRING
            "</collector>\n"
            "<system arch=\"%s\" os=\"Linux\" pagesz=\"%d\" npages=\"1\" hostname=\"",
            ARCH_UNAME, (int)ARCH_SMALLEST_PAGE);
    gprofng_put_xml_text(log, catalog->experiments.items[0].host);
    fputs("\"><cpu id=\"0\" clk=\"1000\"/></system>\n", log);
    if (catalog->processes.count) {
        fprintf(log, "<process pid=\"%u\" wsize=\"64\">", catalog->processes.items[0].pid);
        gprofng_put_xml_text(log, catalog->processes.items[0].command);
        fputs("</process>\n", log);
    }
    put_time(log, "run", catalog->start_ns);
    fprintf(log, " time=\"%lu\"/>\n", export_realtime_ns(catalog) / NS_PER_S);
    put_layouts(log, catalog);
    unsigned id = 0;
    ARRAY_FOREACH(point, &catalog->sample_points)
        if (catalog->processes.items[point->process].experiment == 0)
            put_point(out, point, id++);
    put_time(log, "exit", catalog->end_ns - catalog->start_ns);
    fputs("/>\n", log);
}

static struct error *fill_files(struct gprofng_conversion *out)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        AUTO_FREE char *path = path_join(out->folder, file_names[i]);
        out->files[i] = fopen(path, "we");
        if (!out->files[i])
            return error_system(errno, "cannot create %s", path);
    }
    TRY(view_replay(out->view, REPLAY_BLOCKS, convert_event, out));
    put_log(out);
    TRY(gprofng_put_map(out->files[MAP], analysis_stacks(out->view->analysis), out->folder));
    for (size_t i = 0; i < FILE_COUNT; i++)
        TRY(file_close_written(TAKE(out->files[i]), out->folder));
    return NULL;
}

static struct error *write_gprofng(const struct view *view, const char *path)
{
    struct gprofng_conversion out = {view, analysis_catalog(view->analysis), path, {NULL}, {0}, 0};
    struct error *error = fill_files(&out);
    for (size_t i = 0; i < FILE_COUNT; i++)
        file_cleanup(&out.files[i]);
    ARRAY_DEINIT(&out.written_stacks);
    return error;
}

static const struct exporter gprofng = {
    .name = "gprofng",
    .write_folder = write_gprofng,
    .folder_suffix = ".er",
};
REGISTRY_ADD(exporters, gprofng);
