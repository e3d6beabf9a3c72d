/* Situations in which a probe could be noticed. The first argument chooses one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* Its load is in the middle of the bytes that a jump at its entry covers. It keeps a value in the
 * red zone across the site `fetch_late`. */
long fetch(const long *address, long number);
__asm__(".text\n.globl fetch, fetch_late\n.type fetch, @function\nfetch:\n"
        ".cfi_startproc\n mov %esi,%ecx\n mov (%rdi),%rax\n mov %rcx,-128(%rsp)\n"
        "fetch_late: add -128(%rsp),%rax\n ret\n"
        ".cfi_endproc\n.size fetch, . - fetch\n");

struct node {
    long value;
    struct node *next;
};

long watched = 1, total;
static long *page;

__attribute__((noinline)) void visit(struct node *node, int i, double scale)
{
    total += node && scale > 0 ? i : 0;
    total ^= 5;
}

__attribute__((noinline)) void checkpoint(void)
{
    __asm__ volatile("");
}

static void visit_many(int count)
{
    struct node last = {7, NULL}, first = {1, &last};
    for (int i = 0; i < count; i++) {
        first.next = i == 3 ? NULL : i == 5 ? (struct node *)0x123456789000 : &last;
        visit(&first, i, 1.0);
    }
}

static void on_fault(int number, siginfo_t *signal, void *context)
{
    char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (number == SIGSEGV && signal->si_addr == page)
        printf("fault at fetch+%td\n", pc - (char *)fetch);
    checkpoint();
    mprotect(page, 1, PROT_READ);
}

static void fault_in_window(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 10; i++)
        total += fetch(i == 4 ? page : &watched, i);
}

static void visit_with_faults_blocked(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigset_t mask;
    sigaction(SIGSEGV, &action, NULL);
    sigemptyset(&mask);
    sigaddset(&mask, SIGSEGV);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    visit_many(10);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigaction(SIGSEGV, NULL, &action);
    printf("handled %d, blocked %d\n", action.sa_sigaction == on_fault,
           sigismember(&mask, SIGSEGV));
}

static ucontext_t scheduler, task;

static void switch_on_fault(__attribute__((unused)) int number)
{
    swapcontext(&task, &scheduler); /* NOLINT(bugprone-signal-handler) */
}

static void fetch_page(void)
{
    total += fetch(page, 3);
}

/* At the checkpoint, no thread is on the stack that has the handler's frame. */
static void fault_in_task(void)
{
    static char stack[1 << 16];
    signal(SIGSEGV, switch_on_fault);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    getcontext(&task);
    task.uc_stack = (stack_t){stack, .ss_size = sizeof stack};
    task.uc_link = &scheduler;
    makecontext(&task, fetch_page, 0);
    swapcontext(&scheduler, &task);
    checkpoint();
    mprotect(page, 1, PROT_READ);
    swapcontext(&scheduler, &task);
}

static void refuse_code(unsigned action)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, filter}))
        exit(2);
    checkpoint();
    visit_many(10);
}

static void load_in_turn(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        int (*scale)(int) = (int (*)(int))dlsym(library, "scale");
        for (int i = 0; i < 10; i++)
            total += scale(i);
        dlclose(library);
    }
}

static void start_children(char *program)
{
    for (int child = 0; child < 2; child++) {
        int status;
        if ((child ? vfork() : fork()) == 0) {
            visit(NULL, 1, 1.0); /* NOLINT(clang-analyzer-unix.Vfork) */
            execl(program, program, NULL);
        }
        wait(&status);
        printf("child's status %d\n", status);
        visit_many(10);
    }
}

static void round_upward(void)
{
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO);
    visit_many(10);
    printf("raised %d, upward %d\n", fetestexcept(FE_ALL_EXCEPT), fegetround() == FE_UPWARD);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    if (argc < 2)
        return 0;
    if (!strcmp(argv[1], "fault"))
        fault_in_window();
    else if (!strcmp(argv[1], "kill") || !strcmp(argv[1], "deny"))
        refuse_code(*argv[1] == 'k' ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EACCES);
    else if (!strcmp(argv[1], "blocked"))
        visit_with_faults_blocked();
    else if (!strcmp(argv[1], "late"))
        visit_many(1), visit_with_faults_blocked();
    else if (!strcmp(argv[1], "task"))
        fault_in_task();
    else if (!strcmp(argv[1], "load"))
        load_in_turn(argv + 2);
    else if (!strcmp(argv[1], "children"))
        start_children(argv[0]);
    else if (!strcmp(argv[1], "round"))
        round_upward();
    else
        visit_many(10);
    if (!strcmp(argv[1], "exec"))
        execl(argv[0], argv[0], "die", NULL);
    if (!strcmp(argv[1], "die"))
        raise(SIGKILL);
    printf("total %ld\n", total);
    return 0;
}
