/* MPI tracing: its setting, and preloading the wrappers. Open MPI and MPICH have different ABIs, so
 * each has its own wrappers. */
#include "collector/recording/preload.h"
#include "collector/recording/program.h"
#include "collector/recording/recording.h"
#include "collector/recording/settings_parser.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/mappings.h"
#include "common/symbols/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error *parse_mpitrace(struct settings_parser *parser)
{
    return settings_take_kind(parser, DATA_MPI);
}

static void describe_mpitrace(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "mpitrace %s\n", settings_describe_kind(settings, DATA_MPI));
}

static const struct setting_type mpitrace_setting = {
    "mpitrace",
    DATA_MPI,
    parse_mpitrace,
    describe_mpitrace,
    .help = "mpitrace off|on              MPI calls\n",
    .usage = "  -M on|off             MPI calls\n",
    .flags = {{"M", NULL, "mpitrace"}},
    .completions = {{"mpitrace", "on off"}},
};
REGISTRY_ADD(kind_settings, mpitrace_setting);

struct implementation {
    const char *name;
    const char *sonames[2];
    const char *launcher_variable;
    const char *wrappers;
    const char *package;
    bool is_built;
};

static const struct implementation implementations[] = {
    {"Open MPI",
     {"libmpi.so.40"},
     "OMPI_COMM_WORLD_RANK",
     "libcollector-openmpi.so",
     "libopenmpi-dev",
     HAVE_OPENMPI},
    {"MPICH",
     {"libmpich.so.12", "libmpi.so.12"},
     "PMI_RANK",
     "libcollector-mpich.so",
     "libmpich-dev",
     HAVE_MPICH},
};

/* Asks the program's own loader, which runs none of its code. Empty if that fails. */
static void list_libraries(struct symbols *symbols, struct buffer *listing)
{
    enum { LONGEST_LISTING = 1 << 20 };
    const char *loader = symbols_facts(symbols)->interpreter;
    AUTO_FREE char *program = realpath(symbols_path(symbols), NULL);
    int ends[2];
    if (!loader || !program || pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    char *arguments[] = {(char *)loader, "--list", program, NULL};
    bool is_started = posix_spawn(&child, loader, &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (is_started)
        error_destroy(file_read_descriptor(ends[0], loader, LONGEST_LISTING, listing));
    close(ends[0]);
    if (is_started)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

static const struct implementation *find_implementation(const struct program *program)
{
    AUTO_BUFFER struct buffer listing = {0};
    list_libraries(program->symbols, &listing);
    for (size_t i = 0; i < COUNT_OF(implementations); i++)
        for (size_t j = 0; j < COUNT_OF(implementations[i].sonames); j++)
            if (implementations[i].sonames[j] &&
                strstr(buffer_string(&listing), implementations[i].sonames[j]))
                return &implementations[i];
    for (size_t i = 0; i < COUNT_OF(implementations); i++)
        if (getenv(implementations[i].launcher_variable))
            return &implementations[i];
    return NULL;
}

/* The wrappers for the MPI library that the program loads, directly or through another library.
 * For one that loads it later, as Python does, the launcher's variables decide. */
static struct error *find_wrappers(const struct program *program, char **path)
{
    const char *name = symbols_name(program->symbols);
    const struct implementation *found = find_implementation(program);
    if (found && !found->is_built)
        return error_format("cannot trace MPI in %s: this cdbx was built without %s; install %s "
                            "and build cdbx again",
                            name, found->name, found->package);
    if (found)
        return library_find(found->wrappers, path);
    if (!implementations[0].is_built && !implementations[1].is_built)
        return error_format("cannot trace MPI: this cdbx was built without it; install "
                            "libopenmpi-dev or libmpich-dev and build cdbx again");
    return error_format("cannot trace MPI in %s: it links to neither Open MPI nor MPICH. If it "
                        "loads one later, start it with that library's mpirun",
                        name);
}

/* The state is the path of the wrappers. */
static struct error *plan(struct data_source *source)
{
    const struct recording *recording = source->recording;
    return recording->plan.is_running ? NULL : find_wrappers(&recording->program, source->state);
}

static struct error *prepare_launch(struct data_source *source, struct launch *launch)
{
    library_preload(launch, *(char **)source->state);
    return NULL;
}

/* Some families of MPI calls have no wrappers. A program that uses one imports one of `functions`.
 */
static void warn_of_unwrapped_calls(struct recording *recording)
{
    static const char *const functions[] = {
        "Win_create",
        "Win_allocate",
        "Win_allocate_shared",
        "Win_create_dynamic",
        "File_open",
        "Neighbor_allgather",
        "Neighbor_alltoall",
        "Neighbor_alltoallv",
        "Ineighbor_alltoallv",
        "Isendrecv",
        "Psend_init",
        "Allreduce_init",
        "Send_c",
        "Isend_c",
        "Allreduce_c",
    };
    struct symbols *executable = recording->program.symbols;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        AUTO_FREE char *name = string_format("MPI_%s", functions[i]);
        if (!symbols_imports(executable, name))
            continue;
        AUTO_FREE char *text = string_format(
            "%s uses %s: one-sided communication, file I/O, neighbourhood collectives and the "
            "calls of MPI 4 are not recorded, and their time counts as outside MPI",
            symbols_name(executable), name);
        STREAM_WRITE(recording_stream(recording), warning, clock_now_ns(), .text = text);
        return;
    }
}

/* The wrappers must see every communicator and request being made, so they cannot come late. */
static struct error *start(struct data_source *source)
{
    struct recording *recording = source->recording;
    warn_of_unwrapped_calls(recording);
    if (!recording->plan.is_running)
        return NULL;
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    TRY(process_mappings_read(recording->target.pid, &mappings));
    ARRAY_FOREACH(mapping, &mappings)
        for (size_t i = 0; i < COUNT_OF(implementations); i++)
            if (strcmp(basename(mapping->path), implementations[i].wrappers) == 0)
                return NULL;
    return error_format("cannot trace MPI in a process that started without it; enable "
                        "collection before `run`, with `enable -paused` to begin later");
}

static void stop(void *state)
{
    free(*(char **)state);
}

static const struct data_source_type mpi_source = {.kinds = DATA_MPI,
                                                   .state_size = sizeof(char *),
                                                   .plan = plan,
                                                   .prepare_launch = prepare_launch,
                                                   .start = start,
                                                   .stop = stop};
REGISTRY_ADD(recording_sources, mpi_source);
