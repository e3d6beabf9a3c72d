/* Preloads the MPI wrappers. Open MPI and MPICH have different ABIs, so each has its own. */
#include "collector/recording/preload.h"
#include "collector/recording/program.h"
#include "collector/recording/recorder.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/mappings.h"
#include "common/symbols/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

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

static struct error *plan(const struct settings *settings, struct recording_plan *plan,
                          UNUSED const struct notifier *notifier)
{
    AUTO_FREE char *path = NULL;
    return settings->mpitrace && !plan->is_running ? find_wrappers(plan->program, &path) : NULL;
}

static struct error *prepare_launch(struct recording *recording, struct launch *launch)
{
    if (!recording_settings(recording)->mpitrace)
        return NULL;
    AUTO_FREE char *path = NULL;
    TRY(find_wrappers(recording_plan(recording)->program, &path));
    library_preload(launch, path);
    return NULL;
}

/* A program that uses one of the families that have no wrappers calls one of these. */
static void warn_of_unwrapped_calls(struct recording *recording)
{
    static const char *const functions[] = {"Win_create",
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
                                            "Allreduce_c"};
    struct symbols *executable = recording_plan(recording)->program->symbols;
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
static struct error *start(struct recording *recording, UNUSED void **state)
{
    if (!recording_settings(recording)->mpitrace)
        return NULL;
    warn_of_unwrapped_calls(recording);
    if (!recording_plan(recording)->is_running)
        return NULL;
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    TRY(process_mappings_read(recording_target(recording)->pid, &mappings));
    ARRAY_FOREACH(mapping, &mappings)
        for (size_t i = 0; i < COUNT_OF(implementations); i++)
            if (strcmp(basename(mapping->path), implementations[i].wrappers) == 0)
                return NULL;
    return error_format("cannot trace MPI in a process that started without it; enable "
                        "collection before `run`, with `enable -paused` to begin later");
}

static const struct recorder mpi = {.plan = plan, .prepare_launch = prepare_launch, .start = start};
REGISTRY_ADD(recorders, mpi);
