#include "common/os/own_filters.h"

#include "common/os/procfs.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* No descriptor, process, signal or timer has the low half of this value. The high half keeps it
 * from being a mapped address, with which the kernel itself may answer EPERM. */
#define INVALID_ARGUMENT ((long)UINT64_C(0xffff80007ffffff1))

/* Shared with the child that tries the calls. */
struct call_trial {
    volatile size_t next; /* the call that is being tried */
    volatile call_set refused;
};

static uint64_t status_value(pid_t tid, const char *field)
{
    AUTO_FREE char *text = procfs_status_field(tid, field);
    return text ? strtoull(text, NULL, 10) : 0;
}

unsigned own_filters_count_of(pid_t tid)
{
    AUTO_BUFFER struct buffer status = {0};
    uint64_t mode = 0, count = 0;
    if (!procfs_read_text(&status, "/proc/%d/status", tid) ||
        !procfs_find_number(status.bytes, "Seccomp:", &mode) || mode == 0)
        return 0;
    procfs_find_number(status.bytes, "Seccomp_filters:", &count);
    return (unsigned)MAX(count, 1);
}

static bool is_refused(const struct call_row *row)
{
    long values[CALL_ARGUMENTS];
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        values[i] = row->arguments[i].is_fixed ? row->arguments[i].value : INVALID_ARGUMENT;
    return syscall(row->number, values[0], values[1], values[2], values[3], values[4], values[5]) ==
               -1 &&
           (errno == EPERM || errno == EACCES || errno == ENOSYS);
}

/* The two calls that continue something else cannot be tried. */
static _Noreturn void try_calls(struct call_trial *trial)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGSYS, SIG_DFL);
    for (; trial->next < CALL_COUNT; trial->next++)
        if (trial->next != CALL_SIGNAL_RETURN && trial->next != CALL_RESTART &&
            is_refused(&call_rows[trial->next]))
            trial->refused |= CALL_BIT(trial->next);
    _exit(EXIT_SUCCESS);
}

/* A child that is killed for a call is followed by another, which goes on after that call. */
static call_set find_forbidden(void)
{
    struct call_trial *trial =
        mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED)
        return 0;
    for (pid_t child; trial->next < CALL_COUNT && (child = fork()) >= 0;) {
        if (child == 0)
            try_calls(trial);
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
        if (trial->next < CALL_COUNT)
            trial->refused |= CALL_BIT(trial->next++);
    }
    call_set forbidden = trial->refused;
    munmap(trial, sizeof *trial);
    return forbidden;
}

struct filter_verdict own_filters_verdict(void)
{
    static struct filter_verdict known;
    unsigned count = own_filters_count_of(getpid());
    if (count != known.filter_count)
        known = (struct filter_verdict){find_forbidden(), count};
    return known;
}

static bool is_own_ancestor(pid_t pid)
{
    pid_t each = getpid();
    while (each > 0 && each != pid)
        each = (pid_t)status_value(each, "PPid");
    return each > 0;
}

static ino_t namespace_of(pid_t tid)
{
    AUTO_FREE char *path = string_format("/proc/%d/ns/pid", tid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool own_filters_are_shared(pid_t tid, unsigned count)
{
    if (count != own_filters_count_of(getpid()))
        return false;
    pid_t ancestor = (pid_t)status_value(tid, "PPid");
    while (ancestor > 0 && !is_own_ancestor(ancestor))
        ancestor = (pid_t)status_value(ancestor, "PPid");
    if (ancestor <= 0 && namespace_of(tid) != namespace_of(getpid()))
        return false;
    return own_filters_count_of(MAX(ancestor, 1)) == count;
}
