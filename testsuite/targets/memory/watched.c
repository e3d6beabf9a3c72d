/* usage: watched CASE
 * Each case changes watched data in another way, and prints what the program itself has seen. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, THREADS = 4, ADDITIONS = 100 };

struct {
    long slot[100];
    char text[16];
    pthread_mutex_t mutex;
} table __attribute__((aligned(PAGE)));

struct node {
    int value;
    struct node *next;
} second = {2, NULL}, first = {1, &second}, *current = &first;

long a, b, c, d, e, word;
static sigjmp_buf escape;
static volatile sig_atomic_t handled;

void ready(void)
{
}

static void slots(void)
{
    table.slot[7] = 1;
    table.slot[7] = 1;
    table.slot[99] = 2;
    a = table.slot[7];
    printf("read %ld\n", a);
}

static void five(void)
{
    a = 1, b = 2, c = 3, d = 4, e = 5;
}

static void list(void)
{
    current = current->next;
    first.value = 7;
    second.value = 5;
    current = NULL;
    current = &first;
}

static int count_up(int depth)
{
    int local = 10 * depth;
    if (depth == 2)
        ready();
    if (depth)
        count_up(depth - 1);
    local++;
    return local;
}

static void overwrite_stack(void)
{
    volatile char bytes[256];
    for (size_t index = 0; index < sizeof bytes; index++)
        bytes[index] = 1;
}

static void locals(void)
{
    count_up(2);
    overwrite_stack();
}

static void large_local(void)
{
    long numbers[64] = {0};
    ready();
    numbers[40] = 4;
    printf("sum %ld\n", numbers[40] + numbers[41]);
}

static void calls(void)
{
    int ends[2];
    long number = 9;
    struct iovec vector = {&table.slot[3], sizeof(long)};
    if (pipe(ends) || write(ends[1], "hello", 5) < 0)
        abort();
    printf("read %zd\n", read(ends[0], table.text, 5));
    for (int index = 0; index < 2; index++)
        if (write(ends[1], &number, sizeof number) < 0)
            abort();
    printf("readv %zd\n", readv(ends[0], &vector, 1));
    printf("word %zd\n", read(ends[0], &word, sizeof word));
    printf("write %zd\n", write(ends[1], table.text, 5));
}

static void on_fault(int number)
{
    (void)number;
    table.slot[handled++] = 1;
    siglongjmp(escape, 1);
}

static void faults(void)
{
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(escape, 1))
        *(volatile int *)8 = 1;
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    table.slot[50] = 1;
    sigprocmask(SIG_SETMASK, &old, &all);
    if (!sigsetjmp(escape, 1))
        *(volatile int *)8 = 1;
    printf("handled %d, blocked %d\n", handled, sigismember(&all, SIGSEGV));
}

char *page;

static void on_protected(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    handled += info->si_addr == page + 5;
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
}

static void own_protection(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_protected, .sa_flags = SA_SIGINFO},
              NULL);
    for (char round = 1; round <= 3; round++) {
        mprotect(page, PAGE, PROT_READ);
        page[5] = round;
    }
    printf("handled %d\n", handled);
}

static void forks(void)
{
    int status;
    table.slot[1] = 1;
    if (fork() == 0) {
        table.slot[2] = 2;
        _exit(42);
    }
    wait(&status);
    printf("child %#x, system %#x\n", status, system("exit 3"));
    table.slot[3] = 3;
}

static void *add(void *unused)
{
    for (int index = 0; index < ADDITIONS; index++) {
        __atomic_fetch_add(&table.slot[5], 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&word, 1, __ATOMIC_RELAXED);
    }
    return unused;
}

static void threads(void)
{
    pthread_t all[THREADS];
    for (int index = 0; index < THREADS; index++)
        pthread_create(&all[index], NULL, add, NULL);
    for (int index = 0; index < THREADS; index++)
        pthread_join(all[index], NULL);
    printf("total %ld\n", table.slot[5]);
}

static void *spin(void *unused)
{
    while (!handled)
        continue;
    return unused;
}

static void *end_with_mutex(void *unused)
{
    pthread_mutex_lock(&table.mutex);
    return unused;
}

/* The kernel needs the watched page while another thread keeps running. */
static void crowded(void)
{
    pthread_t spinner, owner;
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&table.mutex, &robust);
    pthread_create(&spinner, NULL, spin, NULL);
    pthread_create(&owner, NULL, end_with_mutex, NULL);
    pthread_join(owner, NULL);
    printf("handled %d\n", pthread_mutex_trylock(&table.mutex) == EOWNERDEAD);
    forks();
    handled = 1;
    pthread_join(spinner, NULL);
}

static void flags(void)
{
    table.slot[1] = 1;
    unsigned long saved = __builtin_ia32_readeflags_u64();
    __builtin_ia32_writeeflags_u64(saved);
    printf("word %ld\n", saved & 0x100);
    signal(SIGSEGV, SIG_IGN);
    for (volatile int count = 0; count < 100; count++)
        continue;
    table.slot[1] = 2;
    printf("handled %d\n", signal(SIGSEGV, SIG_DFL) == SIG_IGN);
}

static void on_alarm(int number)
{
    (void)number;
    handled++;
}

static void alarms(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    while (handled < 10) {
        table.slot[5]++;
        for (volatile int spin = 0; spin < 100000; spin++)
            continue;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("total %ld\n", table.slot[5]);
}

static void fill(void *to, long item, size_t count)
{
    __asm__ volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(item) : "memory");
}

static void copy(void *to, const void *from, size_t count)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

static void print_table(void)
{
    unsigned long sum = 0;
    for (int index = 0; index < 100; index++)
        sum = sum * 31 + (unsigned long)table.slot[index];
    printf("sum %lx\n", sum);
}

long megabytes[1 << 19];

static void blocks(void)
{
    fill(megabytes, 7, sizeof megabytes / sizeof(long));
    copy(table.slot + 10, megabytes, 50 * sizeof(long));
    print_table();
}

/* Copies that overlap, and a copy and a fill that fault on the way. */
static void odd_blocks(void)
{
    char *two = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fill(table.slot, 0x0102030405060708, 3);
    copy((char *)table.slot + 11, table.slot, 200);
    copy(table.slot, (char *)table.slot + 3, 300);
    print_table();
    memset(two, 9, 2 * PAGE);
    mprotect(two + PAGE, PAGE, PROT_NONE);
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(escape, 1))
        copy(table.slot + 10, two + PAGE - 100, 200);
    if (!sigsetjmp(escape, 1)) {
        table.slot[99]++;
        fill(two + PAGE - 20, 1, 10);
    }
    print_table();
    printf("handled %d, %d %d\n", handled, two[PAGE - 12], two[PAGE - 4]);
}

static void many_calls(void)
{
    for (int index = 0; index < 12000; index++)
        getppid();
    calls();
}

static void blocked_fault(void)
{
    sigset_t fault;
    sigemptyset(&fault);
    sigaddset(&fault, SIGSEGV);
    signal(SIGSEGV, on_alarm);
    for (int round = 0; round < 2; round++) {
        sigprocmask(SIG_BLOCK, &fault, NULL);
        round ? raise(SIGSEGV) : kill(getpid(), SIGSEGV);
        for (volatile int count = 0; count < 100; count++)
            continue;
        table.slot[1]++;
        printf("handled %d\n", handled);
        sigprocmask(SIG_UNBLOCK, &fault, NULL);
        table.slot[1]++;
        printf("handled %d\n", handled);
    }
}

static void await_sleep(pid_t pid)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    while (state != 'S') {
        FILE *file = fopen(path, "r");
        if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
            abort();
        fclose(file);
    }
}

/* Only a traced program is woken by a signal that it ignores. */
static void ignored_signal(void)
{
    int ends[2];
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGTRAP);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    if (pipe(ends))
        abort();
    if (fork() == 0) {
        await_sleep(getppid());
        kill(getppid(), SIGWINCH);
        await_sleep(getppid());
        _exit(write(ends[1], "hello", 5) < 0);
    }
    printf("read %zd\n", read(ends[0], table.text, 5));
    raise(SIGWINCH);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("handled 0, blocked %d\n", sigismember(&mask, SIGTRAP));
}

static void raw_call(void)
{
    long number = SYS_getcwd;
    char *text = (char *)table.slot;
    if (chdir("/"))
        abort();
    ready();
    __asm__ volatile("syscall" : "+a"(number) : "D"(text), "S"(2L) : "rcx", "r11", "memory");
    a = number;
}

/* Writes until its input ends. */
static void serve(void)
{
    char byte;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("serving");
    while (read(STDIN_FILENO, &byte, 1) == 1)
        printf("served %ld\n", ++table.slot[0]);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
#define CASE(name) {#name, name}
        CASE(slots),          CASE(five),          CASE(list),           CASE(locals),
        CASE(calls),          CASE(large_local),   CASE(faults),         CASE(forks),
        CASE(own_protection), CASE(threads),       CASE(alarms),         CASE(serve),
        CASE(crowded),        CASE(flags),         CASE(blocks),         CASE(odd_blocks),
        CASE(many_calls),     CASE(blocked_fault), CASE(ignored_signal), CASE(raw_call)};
    setvbuf(stdout, NULL, _IOLBF, 0);
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t index = 0; argc == 2 && index < sizeof cases / sizeof *cases; index++)
        if (strcmp(argv[1], cases[index].name) == 0)
            cases[index].run();
    return 0;
}
