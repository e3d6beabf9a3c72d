#include "debugger/process/watchdog.h"

#include "common/file.h"
#include "common/probes/probe_machine.h"
#include "debugger/process/address_space.h"
#include "debugger/process/attach.h"
#include "debugger/process/page_guard.h"
#include "debugger/process/probe.h"
#include "debugger/process/syscall.h"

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

/* The log is a sparse file with a region for each process. A region is an array of patches, oldest
 * first, that ends with one at address 0. The address of the first is the process ID. Any other
 * that has no length stands for a watchpoint, or for protected pages: then `original` holds their
 * size, and `replacement` starts with the program's own protection. */
enum { REGION_BYTES = 1 << 26 };
static const struct site_patch watchpoint_entry = {.address = 1};

static off_t entry_offset(size_t region, size_t entry)
{
    return (off_t)(region * REGION_BYTES + entry * sizeof(struct site_patch));
}

static void warn_once(struct process *process, struct error *error)
{
    if (!error)
        return;
    if (process->host->watchdog.has_warned)
        error_destroy(error);
    else
        process_warn(process, error_prefix(error, "if the debugger is killed, its breakpoints "
                                                  "will stay in place"));
    process->host->watchdog.has_warned = true;
}

void watchdog_note_patch(struct process *process, const struct site_patch *patch)
{
    struct watchdog_region *region = &process->watchdog_region;
    int log = process->host->watchdog.log;
    if (!region->is_guarded)
        return;
    off_t offset = entry_offset(region->index, region->entry_count++);
    if (entry_offset(0, region->entry_count + 1) > REGION_BYTES)
        warn_once(process, error_format("the watchdog's log is full"));
    else if (lseek(log, offset, SEEK_SET) == offset)
        warn_once(process, file_write_all(log, patch, sizeof *patch, "the watchdog's log"));
}

static void empty_region(struct process *process)
{
    process->watchdog_region.entry_count = 0;
    if (fallocate(process->host->watchdog.log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  entry_offset(process->watchdog_region.index, 0), REGION_BYTES) != 0)
        warn_once(process, error_system(errno, "cannot empty the watchdog's log"));
}

void watchdog_note_watchpoint(struct process *process)
{
    watchdog_note_patch(process, &watchpoint_entry);
}

static void note_jump(void *process, const struct site_patch *patch)
{
    watchdog_note_patch(process, patch);
}

void watchdog_note_all(struct process *process)
{
    if (!process->watchdog_region.is_guarded)
        return;
    empty_region(process);
    watchdog_note_patch(process, &(struct site_patch){.address = (uint64_t)process->pid});
    ARRAY_FOREACH(site, &process->sites.all) {
        struct site_patch trap = site_trap_patch(site),
                          hook = site_patch_of_gate(site->filter_trap);
        if (site->strategy == SITE_GATE || !probe_jump_at(process, trap.address))
            watchdog_note_patch(process, &trap);
        if (site->filter)
            watchdog_note_patch(process, &hook);
    }
    probes_visit_patches(process, note_jump, process);
    if (process->watches.generation)
        watchdog_note_watchpoint(process);
    if (!process->soft.guard.is_applied)
        return;
    ARRAY_FOREACH(pages, &process->soft.guard.pages) {
        struct site_patch entry = {pages->start, .replacement = {(uint8_t)pages->protection}};
        uint32_t size = (uint32_t)(pages->end - pages->start);
        memcpy(entry.original, &size, sizeof size);
        watchdog_note_patch(process, &entry);
    }
}

/* Returns false past the end of the region's entries. */
static bool read_entry(size_t region, size_t entry, struct site_patch *patch)
{
    return pread(LOG, patch, sizeof *patch, entry_offset(region, entry)) == sizeof *patch &&
           patch->address;
}

typedef ARRAY(struct site_patch) site_patch_array;

static bool is_planted(int memory, const struct site_patch *patch)
{
    uint8_t code[SITE_MAX_LENGTH];
    return pread(memory, code, patch->length, (off_t)patch->address) == patch->length &&
           memcmp(code, patch->replacement, patch->length) == 0;
}

static bool is_under_jump(const site_patch_array *jumps, uint64_t address)
{
    ARRAY_FOREACH(jump, jumps)
        if (address - jump->address < jump->length)
            return true;
    return false;
}

/* A thread that is on a jump takes it, since the jump may lie in padding. The probe stays mapped.
 */
static void take_jump(struct process *stopped, const struct site_patch *patch)
{
    struct probe_instruction jump;
    for (size_t index = 0; index < stopped->thread_count; index++) {
        struct thread *thread = stopped->threads[index];
        if (thread_register(thread, REGISTER_PC) == patch->address &&
            !syscall_will_restart(thread) &&
            probe_machine_decode(patch->replacement, patch->length, patch->address, &jump))
            thread_cache_register(thread, REGISTER_PC, jump.target);
    }
}

/* Undoes the patches of a region, newest first, in the memory that `tid` has. The jumps to probes
 * are left unless the process is `stopped`. Returns false if anything is left to do. Watchpoints
 * are loaded only while sites are planted, so they count only if a patch was found in place. */
static bool undo_patches(size_t region, pid_t tid, struct process *stopped)
{
    AUTO_CLOSE int memory = address_space_open(tid);
    AUTO_ARRAY site_patch_array jumps = {0};
    bool is_readable = false, was_planted = false, has_failed = false, had_watchpoint = false;
    struct site_patch patch;
    size_t count = 0;
    while (read_entry(region, count + 1, &patch))
        count++;
    for (size_t entry = count; entry > 0 && read_entry(region, entry, &patch); entry--) {
        if (patch.length > TRAP_SIZE && is_planted(memory, &patch)) {
            ARRAY_PUSH(&jumps, patch);
            if (!stopped)
                continue;
            take_jump(stopped, &patch);
        } else if (is_under_jump(&jumps, patch.address)) {
            continue;
        }
        enum site_undo outcome =
            patch.length ? site_undo_patch(memory, tid, &patch) : SITE_UNREADABLE;
        had_watchpoint |= !patch.length;
        is_readable |= outcome != SITE_UNREADABLE;
        was_planted |= outcome == SITE_UNDONE;
        has_failed |= outcome == SITE_UNWRITABLE;
    }
    bool needs_tracer = jumps.count || (was_planted && had_watchpoint);
    return count == 0 || (is_readable && !has_failed && (stopped || !needs_tracer));
}

static void restore_pages(size_t region, struct process *process)
{
    struct site_patch entry;
    for (size_t index = 1; read_entry(region, index, &entry); index++) {
        uint32_t size;
        memcpy(&size, entry.original, sizeof size);
        if (!entry.length && size)
            ARRAY_PUSH(&process->soft.guard.pages,
                       (struct guarded_pages){entry.address, entry.address + size,
                                              .protection = entry.replacement[0]});
    }
    page_guard_take_over(process);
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
static struct error *finish_as_tracer(size_t region, pid_t pid)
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
    restore_pages(region, process);
    bool is_undone = undo_patches(region, process_live_tid(process), process);
    for (size_t index = 0; index < process->thread_count; index++)
        process->threads[index]->watch_generation = 1; /* so that the release turns them off */
    attach_release(process);
    return is_undone ? NULL : error_format("its memory cannot be written");
}

/* The quick way is tried on every process first, as any of them may be about to hit a breakpoint.
 */
static bool clean_processes(void)
{
    AUTO_ARRAY ARRAY(size_t) unfinished = {0};
    struct site_patch header;
    bool has_failed = false;
    off_t size = lseek(LOG, 0, SEEK_END);
    for (size_t region = 0; entry_offset(region, 0) < size; region++)
        if (read_entry(region, 0, &header) && !undo_patches(region, (pid_t)header.address, NULL))
            ARRAY_PUSH(&unfinished, region);
    ARRAY_FOREACH(region, &unfinished) {
        read_entry(*region, 0, &header);
        pid_t pid = (pid_t)header.address;
        struct error *error = finish_as_tracer(*region, pid);
        if (error)
            print_warning(NULL, error_prefix(error, "breakpoints may be left in process %d", pid));
        has_failed |= error != NULL;
    }
    return !has_failed;
}

/* The watchdog has a name and a process group of its own, so as not to be killed with the debugger.
 */
static _Noreturn void be_watchdog(int *descriptors)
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
    _exit(read(CHANNEL, &word, 1) != 0 || clean_processes() ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool start(struct watchdog *watchdog)
{
    AUTO_CLOSE int log = memfd_create("watchdog", MFD_CLOEXEC);
    AUTO_CLOSE int debugger = pidfd_open(getpid(), 0);
    if (log < 0 || debugger < 0 || !child_fork_connected(&watchdog->child))
        return false;
    if (watchdog->child.pid == 0)
        be_watchdog((int[]){[CHANNEL] = watchdog->child.socket,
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
    struct watchdog *watchdog = &process->host->watchdog;
    if (!watchdog->child.pid && !start(watchdog)) {
        warn_once(process, error_system(errno, "cannot start a watchdog"));
        return;
    }
    size_t index = 0;
    while (*ARRAY_EXTEND_TO(&watchdog->regions, index))
        index++;
    watchdog->regions.items[index] = true;
    watchdog->guarded_count++;
    process->watchdog_region = (struct watchdog_region){.is_guarded = true, .index = index};
    watchdog_note_all(process);
}

void watchdog_end(struct process *process)
{
    struct watchdog *watchdog = &process->host->watchdog;
    if (!process->watchdog_region.is_guarded)
        return;
    empty_region(process);
    process->watchdog_region.is_guarded = false;
    watchdog->regions.items[process->watchdog_region.index] = false;
    if (--watchdog->guarded_count)
        return;
    child_unblock(&watchdog->child); /* the byte tells the watchdog that there is nothing to undo */
    child_abandon(&watchdog->child);
    close(watchdog->log);
    ARRAY_DEINIT(&watchdog->regions);
    *watchdog = (struct watchdog){0};
}
