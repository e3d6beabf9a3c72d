/* Race detection, and the setting `tha`. ThreadSanitizer finds the races; Clang's runtime exports
 * no hook, so its warnings are read from a log in the experiment, which works for GCC's too. */
#include <dirent.h>

#include "collector/recording/preload.h"
#include "collector/recording/recording.h"
#include "collector/recording/settings_parser.h"
#include "collector/sources/identities.h"
#include "collector/sources/races.h"
#include "collector/sources/sanitizer_log.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/launch.h"
#include "common/symbols/addresses.h"
#include "common/text.h"

/* The sanitizer adds a dot and the process ID. */
#define LOG_NAME "tsan"

enum tha_choice { THA_OFF, THA_RACE, THA_DEADLOCK, THA_ALL, THA_ON };
static const char *const tha_names[] = {"off", "race", "deadlock", "all", "on", NULL};

static struct error *parse_tha(struct settings_parser *parser)
{
    int choice;
    TRY(settings_take_choice(parser, tha_names, &choice));
    settings_set_kind(parser->settings, DATA_RACES, (choice & THA_RACE) || choice == THA_ON);
    settings_set_kind(parser->settings, DATA_DEADLOCKS, choice & THA_DEADLOCK);
    return NULL;
}

static void describe_tha(const struct settings *settings, struct buffer *out)
{
    int choice = (settings->kinds & DATA_RACES ? THA_RACE : 0) |
                 (settings->kinds & DATA_DEADLOCKS ? THA_DEADLOCK : 0);
    buffer_format(out, "tha %s\n", tha_names[choice]);
}

static const struct setting_type tha_setting = {
    "tha",
    DATA_RACES,
    parse_tha,
    describe_tha,
    .help = "tha off|race|deadlock|all    Thread analysis\n",
    .usage = "  -r race|deadlock|all  thread analysis\n",
    .flags = {{"r", NULL, "tha"}},
    .completions = {{"tha", "on off race deadlock all"}}};
REGISTRY_ADD(kind_settings, tha_setting);

static const uint64_t poll_period_ns = 100 * NS_PER_MS;

struct followed_log {
    pid_t pid;
    off_t offset;
    struct sanitizer_log *parser;
};

struct race_logs {
    struct recording *recording;
    struct stream stream;
    ARRAY(struct followed_log) logs;
};

bool races_can_be_detected(struct symbols *executable)
{
    struct symbols_symbol symbol;
    return program_needs(executable, "libtsan.so") ||
           program_needs(executable, "libclang_rt.tsan") ||
           symbols_find_symbol(executable, "__tsan_init", &symbol);
}

static struct error *plan(struct data_source *source)
{
    if (source->recording->plan.is_running)
        return error_format("race detection cannot start in a process that is running, as "
                            "ThreadSanitizer reads its options once: enable it before `run`, or "
                            "turn it off with `tha off`");
    return NULL;
}

/* A static runtime has a weak definition of this function, whose source file is the runtime's. */
static bool has_own_suppressions(struct symbols *executable)
{
    struct symbols_symbol symbol;
    struct symbols_line line;
    return symbols_find_symbol(executable, "__tsan_default_suppressions", &symbol) &&
           symbols_line_at(executable, symbol.address, &line) && !strstr(line.file, "tsan_");
}

/* The sanitizer is told to look up function names only if suppressions need them, because doing so
 * takes time and starts a helper program. */
static struct error *prepare_launch(struct data_source *source, struct launch *launch)
{
    struct recording *recording = source->recording;
    const char *path = recording->place.path, *theirs = launch_variable(launch, "TSAN_OPTIONS");
    bool needs_names = (theirs && strstr(theirs, "suppressions")) ||
                       has_own_suppressions(recording->program.symbols);
    char quote = strchr(path, '\'') ? '"' : '\'';
    if (strchr(path, quote))
        return error_format("ThreadSanitizer cannot be given a path with both kinds of quote; "
                            "choose another folder than %s",
                            path);
    AUTO_FREE char *options = string_format("%s:symbolize=%d:log_path=%c%s/" LOG_NAME "%c",
                                            SANITIZER_LOG_OPTIONS, needs_names, quote, path, quote);
    library_append_variable(launch, "TSAN_OPTIONS", options);
    return NULL;
}

static uint32_t write_stack(struct race_logs *races, const struct sanitizer_stack *stack)
{
    uint32_t node = NODE_ROOT;
    for (unsigned i = stack->count; i-- > 0;)
        node = stream_write_frame(&races->stream, clock_now_ns(), node, stack->addresses[i] - 1);
    return node;
}

static uint64_t tid_of(const struct race_logs *races, const struct sanitizer_access *access,
                       pid_t pid)
{
    return (uint64_t)(access->thread
                          ? identities_translate(races->recording, pid, (pid_t)access->tid)
                          : pid);
}

static void take_warning(struct race_logs *races, pid_t pid,
                         const struct sanitizer_warning *warning)
{
    if (warning->access_count < 2) {
        recording_warn(races->recording,
                       "ThreadSanitizer also reports `%s`; see %s/" LOG_NAME ".%d", warning->kind,
                       races->recording->place.name, pid);
        return;
    }
    const struct sanitizer_access *later = &warning->accesses[0], *earlier = &warning->accesses[1];
    pid = identities_translate(races->recording, 0, pid);
    stream_set_context(&races->stream, 0, (uint32_t)pid);
    struct record_race race = {
        .address = later->address,
        .size = later->size,
        .tid = tid_of(races, later, pid),
        .previous_tid = tid_of(races, earlier, pid),
        .kind = warning->kind,
        .access = later->what,
        .previous_access = earlier->what,
        .location = warning->location,
    };
    race.stack = write_stack(races, &later->stack);
    race.previous_stack = write_stack(races, &earlier->stack);
    race.location_stack = write_stack(races, &warning->location_stack);
    stream_write(&races->stream, RECORD_RACE, clock_now_ns(), &race);
}

/* A line that is still being written waits for the next time. */
static void read_log(struct race_logs *races, struct followed_log *log, const char *path)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || fseeko(file, log->offset, SEEK_SET) != 0)
        return;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0 && line[size - 1] == '\n';) {
        log->offset += size;
        line[size - 1] = '\0';
        if (sanitizer_log_take_line(log->parser, line))
            take_warning(races, log->pid, &log->parser->warning);
        else if (strstr(line, "FATAL: ") || strstr(line, "ERROR: "))
            recording_warn(races->recording, "%s; see %s", line, path);
    }
}

static struct followed_log *find_log(struct race_logs *races, pid_t pid)
{
    ARRAY_FOREACH(log, &races->logs)
        if (log->pid == pid)
            return log;
    return ARRAY_PUSH(&races->logs, (struct followed_log){
                                        .pid = pid,
                                        .parser = memory_allocate(sizeof(struct sanitizer_log)),
                                    });
}

static void read_logs(void *state)
{
    struct race_logs *races = state;
    const char *folder = races->recording->place.path;
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!text_starts_with(entry->d_name, LOG_NAME "."))
            continue;
        AUTO_FREE char *path = path_join(folder, entry->d_name);
        pid_t pid = (pid_t)strtol(entry->d_name + strlen(LOG_NAME "."), NULL, 10);
        read_log(races, find_log(races, pid), path);
    }
    closedir(listing);
}

static void stop(void *state)
{
    struct race_logs *races = state;
    ARRAY_FOREACH(log, &races->logs)
        free(log->parser);
    ARRAY_DEINIT(&races->logs);
    stream_deinit(&races->stream);
}

static struct error *start(struct data_source *source)
{
    struct recording *recording = source->recording;
    struct symbols *executable = recording->program.symbols;
    if (races_can_be_detected(executable))
        STREAM_WRITE(recording_stream(recording), race_detector, clock_now_ns(),
                     .name = "ThreadSanitizer");
    else
        recording_warn(recording, "races in %s cannot be detected: " RACES_REMEDY,
                       symbols_name(executable));
    struct race_logs *races = source->state;
    races->recording = recording;
    stream_init(&races->stream, recording->events);
    loop_add_timer(recording->loop, poll_period_ns, read_logs, races);
    return NULL;
}

static const struct data_source_type races_source = {.kinds = DATA_RACES,
                                                     .state_size = sizeof(struct race_logs),
                                                     .plan = plan,
                                                     .prepare_launch = prepare_launch,
                                                     .start = start,
                                                     .flush = read_logs,
                                                     .stop = stop};
REGISTRY_ADD(recording_sources, races_source);
