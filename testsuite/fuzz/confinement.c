/* Lets a harness run any command. Landlock keeps writes in the current folder, and the linker's
 * --wrap leads the calls that start or trace a process here. */
#include "common/file.h"
#include "testsuite/fuzz/fuzz.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* testsuite/fuzz/run knows this status. */
enum { STATUS_SKIPPED = 77 };

/* Every right of Landlock's first version, less reading and executing. */
#define WRITING                                                                                    \
    (((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1) &                                                    \
     ~(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR))

static char *scratch; /* set once the harness is confined */

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
pid_t __real_fork(void);
long __real_ptrace(int request, pid_t tid, void *address, void *data);

pid_t __wrap_fork(void)
{
    return scratch ? (errno = EPERM, -1) : __real_fork();
}

long __wrap_ptrace(int request, pid_t tid, void *address, void *data)
{
    return scratch ? (errno = EPERM, -1) : __real_ptrace(request, tid, address, data);
}

int __wrap_posix_spawn(void)
{
    return EPERM;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void allow(int rules, const char *path, uint64_t rights)
{
    AUTO_CLOSE int file = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = file};
    if (syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0)
        err(EXIT_FAILURE, "cannot allow writing to %s", path);
}

void fuzz_confine(void)
{
    struct landlock_ruleset_attr handled = {.handled_access_fs = WRITING};
    AUTO_CLOSE int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0) {
        warn("skipped: needs a kernel with Landlock");
        _exit(STATUS_SKIPPED);
    }
    allow(rules, ".", WRITING);
    allow(rules, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_landlock_restrict_self, rules, 0) != 0)
        err(EXIT_FAILURE, "cannot confine the harness");

    AUTO_FREE char *here = realpath(".", NULL);
    scratch = path_join(here, "scratch");
    clearenv();
    setenv("HOME", scratch, true);
}

void fuzz_enter_scratch(void)
{
    if (access(scratch, F_OK) == 0)
        fuzz_require(folder_remove(scratch));
    fuzz_require(folder_create(scratch, 0700));
    if (chdir(scratch) != 0)
        abort();
}
