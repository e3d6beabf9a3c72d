/* A program of the scenario tests, compiled and run to a function, for harnesses to look at. */
#include "common/file.h"
#include "debugger/control/breakpoint.h"
#include "testsuite/fuzz/fuzz.h"

/* libFuzzer starts a thread, which must not take the signal that the debugger waits for. */
__attribute__((constructor)) static void block_child_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* This program is in a build folder at the top of the source tree. */
static struct error *build_target(const char *command)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *folder = path_folder(self);
    AUTO_FREE char *sources = path_join(folder, "../../testsuite/targets/values");
    setenv("SOURCES", sources, 1);
    return system(command) == 0 ? NULL : error_format("cannot compile the targets in %s", sources);
}

static void stop_there(void *debugger, struct thread *thread)
{
    debugger_request_stop(debugger, thread, NULL);
}

struct error *fuzz_start_target(const char *command, const char *program, const char *function,
                                struct debugger **debugger)
{
    static const char *const no_functions[] = {NULL};
    struct breakpoint *breakpoint;
    TRY(build_target(command));
    TRY(debugger_create(debugger));
    /* To search the system's libraries for each misspelt name would take nearly all the time. */
    debugger_hide_libraries(*debugger, "lib", no_functions);
    TRY(debugger_load(*debugger, program));
    struct place place = {.kind = PLACE_FUNCTION, .name = function};
    TRY(breakpoint_create(*debugger, &place, stop_there, *debugger, &breakpoint));
    TRY(debugger_run(*debugger));
    while (!debugger_poll(*debugger, -1))
        continue;
    return debugger_is_live(*debugger) ? NULL : error_format("the target did not stop");
}
