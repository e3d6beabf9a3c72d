#include "debugger/process/watchdog.h"

#include "common/file.h"
#include "debugger/process/address_space.h"
#include "debugger/process/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The watchdog's own descriptors. It keeps standard error, to say so if it fails. */
enum { CHANNEL, LOG, MESSAGES = STDERR_FILENO, DEBUGGER, DESCRIPTORS };

/* The log is an array of patches, oldest first. An empty one stands for a watchpoint. */
static const struct site_patch watchpoint_entry;

static void warn_once(struct process *process, struct error *error)
{
    if (!error)
        return;
    if (process->watchdog.has_warned)
        error_destroy(error);
    else
        process_warn(process, error_prefix(error, "if the debugger is killed, its breakpoints "
                                                  "will stay in place"));
    process->watchdog.has_warned = true;
}

void watchdog_note_patch(struct process *process, const struct site_patch *patch)
{
    if (process->watchdog.child.pid)
        warn_once(process, file_write_all(process->watchdog.log, patch, sizeof *patch,
                                          "the watchdog's log"));
}

void watchdog_note_watchpoint(struct process *process)
{
    watchdog_note_patch(process, &watchpoint_entry);
}

void watchdog_note_all(struct process *process)
{
    const struct watchdog *watchdog = &process->watchdog;
    if (!watchdog->child.pid)
        return;
    if (ftruncate(watchdog->log, 0) != 0 || lseek(watchdog->log, 0, SEEK_SET) != 0)
        warn_once(process, error_system(errno, "cannot empty the watchdog's log"));
    ARRAY_FOREACH(site, &process->sites.all)
        watchdog_note_patch(process, &site->patch);
    if (process->watches.generation)
        watchdog_note_watchpoint(process);
}

/* Undoes the patches of the log, newest first, in the memory that `tid` has. Returns false if that
 * memory is out of reach or a write fails. Watchpoints are loaded only while sites are planted, so
 * `*has_watchpoints` is set only if a patch was found in place. */
static bool undo_patches(pid_t tid, bool *has_watchpoints)
{
    AUTO_CLOSE int memory = address_space_open(tid);
    bool is_readable = false, was_planted = false, has_failed = false, had_watchpoint = false;
    struct site_patch patch;
    off_t size = sizeof patch, count = lseek(LOG, 0, SEEK_END) / size;
    for (off_t at = (count - 1) * size; pread(LOG, &patch, sizeof patch, at) == size; at -= size) {
        enum site_undo outcome =
            patch.length ? site_undo_patch(memory, tid, &patch) : SITE_UNREADABLE;
        had_watchpoint |= !patch.length;
        is_readable |= outcome != SITE_UNREADABLE;
        was_planted |= outcome == SITE_UNDONE;
        has_failed |= outcome == SITE_UNWRITABLE;
    }
    *has_watchpoints = was_planted && had_watchpoint;
    return count == 0 || (is_readable && !has_failed);
}

static void print_warning(UNUSED void *data, struct error *error)
{
    dprintf(MESSAGES, "%s: %s\n", program_invocation_short_name, error->message);
    error_destroy(error);
}

static void ignore_thread(UNUSED void *data, UNUSED struct thread *thread)
{
}

/* Only a tracer can write debug registers, and a process has one tracer at most, so this waits
 * until the debugger has ended. */
static struct error *finish_as_tracer(pid_t pid)
{
    poll(&(struct pollfd){.fd = DEBUGGER, .events = POLLIN}, 1, -1);
    static struct process_host host = {.thread_gone = ignore_thread, .warning = print_warning};
    struct process *process = process_create(&host, PROCESS_LIVE, pid);
    struct error *error = attach_process(process);
    if (error && error->kind == ERROR_NOT_FOUND) {
        error_destroy(error);
        return NULL;
    }
    TRY(error);
    bool has_watchpoints, is_undone = undo_patches(process_live_tid(process), &has_watchpoints);
    for (size_t index = 0; index < process->thread_count; index++)
        process->threads[index]->watch_generation = 1; /* so that the release turns them off */
    attach_release(process);
    return is_undone ? NULL : error_format("its memory cannot be written");
}

/* The watchdog has a name and a process group of its own, so as not to be killed with the debugger.
 */
static _Noreturn void be_watchdog(pid_t pid, int *descriptors)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    prctl(PR_SET_NAME, "target-guard");
    for (int index = 0; index < DESCRIPTORS; index++)
        descriptors[index] = fcntl(descriptors[index], F_DUPFD, DESCRIPTORS);
    for (int index = 0; index < DESCRIPTORS; index++)
        dup2(descriptors[index], index);
    closefrom(DESCRIPTORS);

    char word;
    bool has_watchpoints;
    if (read(CHANNEL, &word, 1) != 0 || (undo_patches(pid, &has_watchpoints) && !has_watchpoints))
        _exit(EXIT_SUCCESS);
    struct error *error = finish_as_tracer(pid);
    if (error)
        print_warning(NULL, error_prefix(error, "breakpoints may be left in process %d", pid));
    _exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool start(struct watchdog *watchdog, pid_t target)
{
    AUTO_CLOSE int log = memfd_create("watchdog", MFD_CLOEXEC);
    AUTO_CLOSE int debugger = pidfd_open(getpid(), 0);
    if (log < 0 || debugger < 0 || !child_fork_connected(&watchdog->child))
        return false;
    if (watchdog->child.pid == 0)
        be_watchdog(target, (int[]){[CHANNEL] = watchdog->child.socket,
                                    [LOG] = log,
                                    [MESSAGES] = STDERR_FILENO,
                                    [DEBUGGER] = debugger});
    setpgid(watchdog->child.pid, watchdog->child.pid);
    watchdog->log = log;
    log = -1;
    return true;
}

void watchdog_start(struct process *process)
{
    if (!start(&process->watchdog, process->pid))
        warn_once(process, error_system(errno, "cannot start a watchdog"));
}

void watchdog_end(struct watchdog *watchdog)
{
    if (!watchdog->child.pid)
        return;
    child_unblock(&watchdog->child); /* the byte tells the watchdog that there is nothing to undo */
    child_abandon(&watchdog->child);
    close(watchdog->log);
    watchdog->child.pid = 0;
}
