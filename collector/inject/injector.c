#include "collector/inject/injector.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "collector/inject/deferral.h"
#include "collector/inject/injection.h"
#include "collector/inject/probe_planting.h"
#include "collector/probes/probe_server.h"
#include "collector/sources/blocked.h"

struct injector_answer {
    char failure[1024]; /* empty after a success */
};

struct injector_visit {
    struct debugger *debugger;
    struct recording *recording;
    struct deferral deferral;
    const char *hazard;
    struct error *error;
};

static void try_injection(struct injector_visit *visit)
{
    visit->hazard = NULL;
    visit->error = injection_try(visit->debugger, NULL, visit->recording, &visit->hazard);
}

static void retry(void *context)
{
    struct injector_visit *visit = context;
    deferral_disarm(&visit->deferral);
    try_injection(visit);
    if (!visit->error && visit->hazard && !deferral_is_overdue(&visit->deferral) &&
        !recording_is_terminated(visit->recording))
        deferral_arm(&visit->deferral);
    else if (debugger_is_live(visit->debugger))
        debugger_request_stop(visit->debugger, debugger_thread(visit->debugger), NULL);
}

static void await_safe_point(struct injector_visit *visit)
{
    if (debugger_thread(visit->debugger)->halt == HALT_JOB) { /* It must stay stopped. */
        visit->error = error_format("a signal has stopped it %s", visit->hazard);
        return;
    }
    deferral_arm(&visit->deferral);
    visit->error = debugger_continue(visit->debugger, 0);
    while (debugger_state(visit->debugger) != RUN_IDLE)
        debugger_poll(visit->debugger, -1);
    deferral_disarm(&visit->deferral);
    if (!visit->error && visit->hazard)
        visit->error =
            error_format("no thread reached a safe point (the last seen was %s)", visit->hazard);
}

static struct error *visit_process(struct debugger *debugger, struct recording *recording)
{
    struct injector_visit visit = {
        debugger, recording, .deferral = {.debugger = debugger, .retry = retry, .context = &visit}};
    TRY(debugger_attach(debugger, NULL, recording->target.pid));
    try_injection(&visit);
    if (!visit.error && visit.hazard)
        await_safe_point(&visit);
    if (!visit.error && debugger_is_live(debugger))
        blocked_record_cycles(debugger_process(debugger), recording);
    debugger_release(debugger);
    return visit.error;
}

static struct error *create_debugger(struct debugger **result)
{
    TRY(debugger_create(result));
    for (int signal = 1; signal < NSIG; signal++)
        debugger_set_catch(*result, signal, false);
    return NULL;
}

struct error *injector_visit_here(struct recording *recording)
{
    struct debugger *debugger;
    TRY(create_debugger(&debugger));
    struct error *error = visit_process(debugger, recording);
    debugger_destroy(debugger);
    return error;
}

/* `recording` is the child's copy, whose target is each process in turn. One debugger serves all of
 * them, so that the libraries which they share are read once. */
static _Noreturn void serve(struct recording *recording, int socket)
{
    /* While it holds a process it must not be suspended or killed along with the collector. */
    setsid();
    prctl(PR_SET_NAME, "target-loader");
    recording_continue_in_helper(recording);
    struct debugger *debugger;
    if (error_occurred(create_debugger(&debugger)))
        _exit(EXIT_FAILURE);
    pid_t *pid = &recording->target.pid;
    while (TEMP_FAILURE_RETRY(recv(socket, pid, sizeof *pid, MSG_WAITALL)) == sizeof *pid) {
        AUTO_ERROR struct error *error = visit_process(debugger, recording);
        struct injector_answer answer = {0};
        if (error)
            snprintf(answer.failure, sizeof answer.failure, "%s", error->message);
        send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

struct error *injector_start(struct recording *recording, struct child *injector)
{
    if (!child_fork_connected(injector))
        return error_system(errno, "cannot start a process to load the library");
    if (injector->pid == 0)
        serve(recording, injector->socket);
    return NULL;
}

void injector_ask(const struct child *injector, pid_t pid)
{
    send(injector->socket, &pid, sizeof pid, MSG_NOSIGNAL); /* A failure shows in the answer. */
}

struct error *injector_take_answer(const struct child *injector)
{
    struct injector_answer answer;
    if (TEMP_FAILURE_RETRY(recv(injector->socket, &answer, sizeof answer, MSG_WAITALL)) !=
        sizeof answer)
        return error_format("the process that loads the library has ended");
    return *answer.failure ? error_format("%s", answer.failure) : NULL;
}

void injector_end(struct child *injector)
{
    if (injector->pid) {
        shutdown(injector->socket, SHUT_WR); /* Another child may have a copy of the socket. */
        child_abandon(injector);
    }
    *injector = (struct child){0};
}

static void remove_probes(const struct table *processes)
{
    struct debugger *debugger;
    if (error_occurred(create_debugger(&debugger)))
        return;
    TABLE_FOREACH(process, processes) {
        if (error_occurred(debugger_attach(debugger, NULL, (pid_t)process->key)))
            continue;
        error_destroy(probe_planting_remove(debugger_process(debugger)));
        debugger_release(debugger);
    }
    debugger_destroy(debugger);
}

void injector_remove_probes(struct recording *recording)
{
    DATA_SOURCES_CALL(&recording->sources, flush);
    recording->are_probes_leaving = true;
    CLEANUP(table_deinit) struct table processes = {0};
    struct child remover;
    if (probe_server_is_active(recording))
        recording_list_processes(recording, &processes);
    if (!processes.count || !child_fork_connected(&remover))
        return;
    if (remover.pid == 0) {
        setsid();
        remove_probes(&processes);
        _exit(EXIT_SUCCESS);
    }
    injector_end(&remover);
}
