#include "debugger/process/watchdog.h"

#include "common/file.h"
#include "debugger/process/address_space.h"
#include "debugger/process/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Address 0 stands for a watchpoint. */
struct entry {
    uint64_t address, original;
};

/* The watchdog's own descriptors. */
enum { CHANNEL, LOG, DEBUGGER, DESCRIPTORS };

static void note(const struct watchdog *watchdog, struct entry entry)
{
    if (watchdog->pid)
        error_destroy(file_write_all(watchdog->log, &entry, sizeof entry, "the watchdog's log"));
}

void watchdog_note_site(const struct watchdog *watchdog, const struct site *site)
{
    note(watchdog, (struct entry){site->address, site->original});
}

void watchdog_note_watchpoint(const struct watchdog *watchdog)
{
    note(watchdog, (struct entry){0});
}

static bool clear_log(const struct watchdog *watchdog)
{
    return watchdog->pid && ftruncate(watchdog->log, 0) == 0 &&
           lseek(watchdog->log, 0, SEEK_SET) == 0;
}

void watchdog_note_all(const struct process *process)
{
    if (!clear_log(&process->watchdog))
        return;
    ARRAY_FOREACH(site, &process->sites.all)
        watchdog_note_site(&process->watchdog, site);
    if (process->watches.generation)
        watchdog_note_watchpoint(&process->watchdog);
}

/* Returns false if that is not all there is to do: the memory is out of reach through `tid`, or
 * there are watchpoints, which are in place whenever the sites are. */
static bool remove_sites(pid_t tid)
{
    AUTO_CLOSE int memory = memory_open(tid);
    bool is_readable = false, was_armed = false, has_watchpoint = false;
    struct entry entry;
    off_t end = lseek(LOG, 0, SEEK_END), size = sizeof entry;
    for (off_t at = end - size; pread(LOG, &entry, sizeof entry, at) == size; at -= size) {
        uint8_t byte;
        has_watchpoint |= !entry.address;
        is_readable |= pread(memory, &byte, 1, (off_t)entry.address) == 1;
        was_armed |= site_restore(memory, entry.address, (uint8_t)entry.original);
    }
    return end <= 0 || (is_readable && !(was_armed && has_watchpoint));
}

/* Only a tracer can write debug registers, and a process has one tracer at most. */
static void finish_as_tracer(struct process *process)
{
    poll(&(struct pollfd){.fd = DEBUGGER, .events = POLLIN}, 1, -1);
    AUTO_ERROR struct error *error = attach_process(process);
    if (error)
        return;
    remove_sites(process_live_tid(process));
    for (size_t index = 0; index < process->thread_count; index++)
        process->threads[index]->watch_generation = 1;
    attach_release(process);
}

/* It has a name and a process group of its own, so as not to be killed with the debugger. */
static _Noreturn void be_watchdog(const struct process *process, int *descriptors)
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
    if (read(CHANNEL, &word, 1) == 0 && !remove_sites(process->pid))
        finish_as_tracer(process_create(process->host, PROCESS_LIVE, process->pid));
    _exit(EXIT_SUCCESS);
}

static struct error *start(struct process *process)
{
    static const char failure[] = "if the debugger is killed, its breakpoints will stay in place";
    int ends[2];
    AUTO_CLOSE int log = memfd_create("watchdog", MFD_CLOEXEC);
    AUTO_CLOSE int debugger = pidfd_open(getpid(), 0);
    if (log < 0 || debugger < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, failure);
    AUTO_CLOSE int channel = ends[0];
    AUTO_CLOSE int watchdog_channel = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_system(errno, failure);
    if (pid == 0)
        be_watchdog(process,
                    (int[]){[CHANNEL] = watchdog_channel, [LOG] = log, [DEBUGGER] = debugger});
    setpgid(pid, pid);
    process->watchdog = (struct watchdog){pid, channel, log};
    channel = log = -1;
    return NULL;
}

void watchdog_start(struct process *process)
{
    struct error *error = start(process);
    if (error)
        process->host->warning(process->host->data, error);
}

void watchdog_end(struct watchdog *watchdog)
{
    if (!watchdog->pid)
        return;
    send(watchdog->channel, "", 1, MSG_NOSIGNAL);
    close(watchdog->channel);
    close(watchdog->log);
    TEMP_FAILURE_RETRY(waitpid(watchdog->pid, NULL, 0));
    watchdog->pid = 0;
}
