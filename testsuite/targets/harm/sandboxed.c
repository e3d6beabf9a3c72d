/* Installs a seccomp filter, and works under it.
 *
 * usage: sandboxed HOW ACTION RULE STEP...
 *   HOW     prctl, seccomp, tsync (beside a busy thread), worker (on another thread only), raw (by
 *           a system-call instruction of its own, with a number that its code shows only if
 *           RAW_CALL is defined), strict or none
 *   ACTION  kill, kill-thread, trap, errno or notify
 *   RULE    service (an allow-list), advice (madvise, except as pthread_create uses it), or one
 *           call to forbid
 *   STEP    work, thread, fork, sleep, wait (for a line of input), or exec PROGRAM...
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define IF_EQUAL(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name) IF_EQUAL(SYS_##name, 1), RETURN(SECCOMP_RET_ALLOW),
#define NAMED(name) strcmp(rule, #name) == 0 ? SYS_##name:

static const char *how, *rule;
static unsigned action;
static volatile int is_installed;
void *volatile sink;

static int is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

__attribute__((noinline)) void *work(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        free(sink = malloc(64));
        for (int j = 0; j < 6000; j++)
            __asm__ volatile("" : "+r"(j));
    }
    return unused;
}

__attribute__((noinline)) void before(void)
{
    free(sink = malloc(64));
    sink = NULL;
}

#ifndef RAW_CALL
#define RAW_CALL hidden_number, SECCOMP_SET_MODE_FILTER, 0
volatile long hidden_number = SYS_seccomp;
#endif

#ifdef RAW_IS_INLINED
inline __attribute__((always_inline))
#else
__attribute__((noipa))
#endif
static long
raw(long number, long first, long second, void *third)
{
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

static long install_raw(struct sock_fprog *program)
{
    return raw(RAW_CALL, program);
}

static long install_program(struct sock_fprog program)
{
    long flags = is(how, "tsync")                   ? SECCOMP_FILTER_FLAG_TSYNC
                 : action == SECCOMP_RET_USER_NOTIF ? SECCOMP_FILTER_FLAG_NEW_LISTENER
                                                    : 0;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (is(how, "prctl"))
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    if (is(how, "raw"))
        return install_raw(&program);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static void *install(void *unused)
{
    /* clang-format off */
    struct sock_filter service[] = {
        LOAD(nr), ALLOW(read) ALLOW(write) ALLOW(close) ALLOW(fstat) ALLOW(newfstatat)
        ALLOW(openat) ALLOW(pread64) ALLOW(mmap) ALLOW(munmap) ALLOW(mprotect) ALLOW(madvise)
        ALLOW(mremap) ALLOW(brk) ALLOW(futex) ALLOW(exit) ALLOW(exit_group) ALLOW(rt_sigreturn)
        ALLOW(rt_sigprocmask) ALLOW(rt_sigaction) ALLOW(clock_gettime) ALLOW(clock_nanosleep)
        ALLOW(getpid) ALLOW(gettid) ALLOW(getrandom) ALLOW(clone) ALLOW(clone3) ALLOW(rseq)
        ALLOW(set_robust_list) ALLOW(wait4) RETURN(action)};
    struct sock_filter advice[] = {
        LOAD(nr), IF_EQUAL(SYS_madvise, 4), LOAD(args[2]),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 102 /* MADV_GUARD_INSTALL */, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_DONTNEED, 1, 0), RETURN(action),
        RETURN(SECCOMP_RET_ALLOW)};
    unsigned number = NAMED(timer_create) NAMED(mremap) NAMED(getpid) NAMED(restart_syscall)
        NAMED(membarrier) NAMED(rt_sigreturn) NAMED(prctl) SYS_reboot;
    struct sock_filter one[] = {
        LOAD(nr), IF_EQUAL(number, 1), RETURN(action), RETURN(SECCOMP_RET_ALLOW)};
#define PROGRAM(rules) (struct sock_fprog){sizeof(rules) / sizeof *(rules), rules}
    /* clang-format on */
    if (install_program(is(rule, "service")  ? PROGRAM(service)
                        : is(rule, "advice") ? PROGRAM(advice)
                                             : PROGRAM(one)) < 0)
        exit(9);
    is_installed = 1;
    return is(how, "worker") ? work(unused) : unused;
}

static void *allocate_until_installed(void *unused)
{
    while (!is_installed)
        before();
    return work(unused);
}

static void run_thread(void *(*function)(void *), void *(*meanwhile)(void *))
{
    pthread_t thread;
    void *result = &thread;
    if (pthread_create(&thread, NULL, function, NULL) != 0)
        exit(8);
    if (meanwhile)
        meanwhile(NULL);
    if (pthread_join(thread, &result) != 0 || result)
        exit(7);
}

static void say(const char *line)
{
    if (write(STDOUT_FILENO, line, strlen(line)) < 0)
        exit(6);
}

static void take_step(char **step)
{
    char letter = 0;
    int status = 0;
    if (is(*step, "work"))
        work(NULL);
    if (is(*step, "thread"))
        run_thread(work, NULL);
    if (is(*step, "fork") && fork() == 0)
        exit(work(NULL) != NULL);
    if (is(*step, "fork") && (wait(&status) < 0 || status != 0))
        exit(5);
    if (is(*step, "sleep") || is(*step, "wait"))
        say("ready\n");
    if (is(*step, "sleep"))
        usleep(1500000);
    while (is(*step, "wait") && letter != '\n' && read(STDIN_FILENO, &letter, 1) == 1)
        continue;
    if (is(*step, "exec"))
        exit(execvp(step[1], step + 1));
}

int main(int argc, char **argv)
{
    how = argv[1];
    rule = argv[3];
    action = is(argv[2], "kill")          ? SECCOMP_RET_KILL_PROCESS
             : is(argv[2], "kill-thread") ? SECCOMP_RET_KILL_THREAD
             : is(argv[2], "trap")        ? SECCOMP_RET_TRAP
             : is(argv[2], "notify")      ? SECCOMP_RET_USER_NOTIF
                                          : SECCOMP_RET_ERRNO | EPERM;
    before();
    if (is(how, "strict"))
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    else if (is(how, "worker"))
        run_thread(install, NULL);
    else if (is(how, "tsync"))
        run_thread(allocate_until_installed, install);
    else if (!is(how, "none"))
        install(NULL);
    for (int i = 4; i < argc; i++)
        take_step(argv + i);
    say("ok\n");
    return is(how, "strict") ? (int)syscall(SYS_exit, 0) : 0;
}
