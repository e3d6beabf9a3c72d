/* Threads call hot() again and again, amid signals and forks. In each round, each also calls it
 * QUOTA times with the kind COUNTED. Every signal handler checks where it has interrupted its
 * thread.
 *
 * usage: busy ROUNDS THREADS      (with 0 rounds, one for each line of the input)
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef PAUSE_US
#define PAUSE_US 200 /* leaves time for other tests */
#endif

enum { IDLE, COUNTED, IN_HANDLER, QUOTA = 500, MOST_THREADS = 8 };

/* Its first instructions are short and slow, so threads are often between them. It has the carry
 * flag live across the site `hot_middle`. */
long hot(long kind, long number);
__asm__(".text\n.globl hot, hot_middle\n.type hot, @function\nhot:\n.cfi_startproc\n"
        "pause\n pause\n stc\n mov %rsi,%rax\n"
        "hot_middle: pause\n pause\n adc %rdi,%rax\n ret\n"
        ".cfi_endproc\n.size hot, . - hot\n");

static atomic_int round_number, finished, handled, faults;

static void call(long kind, long number)
{
    faults += hot(kind, number) != kind + number + 1;
}

static void on_signal(int number, siginfo_t *signal, void *context)
{
    struct dl_find_object object;
    void *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    faults += _dl_find_object(pc, &object) != 0 || signal->si_value.sival_int != round_number;
    call(IN_HANDLER, number);
    handled++;
}

static void *work(void *unused)
{
    for (int seen = 0; seen >= 0;) {
        if (PAUSE_US)
            usleep(PAUSE_US);
        for (int i = 0; i < QUOTA; i++)
            if (hot(IDLE, i) != i + 1)
                faults++;
        if (seen == round_number)
            continue;
        seen = round_number;
        for (int i = 0; i < QUOTA && seen > 0; i++)
            call(COUNTED, i);
        finished++;
    }
    return unused;
}

__attribute__((noinline)) void round_done(void)
{
    __asm__ volatile("");
}

static void run_round(const pthread_t *threads, int count)
{
    int status;
    finished = handled = 0;
    round_number++;
    for (int i = 0; i < count; i++)
        pthread_sigqueue(threads[i], SIGRTMIN, (union sigval){.sival_int = round_number});
    if (fork() == 0)
        _exit(hot(COUNTED, 0) != 2);
    faults += wait(&status) < 0 || status != 0;
    while (finished < count || handled < count)
        usleep(PAUSE_US);
    round_done();
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    int rounds = atoi(argv[1]), count = argc > 2 ? atoi(argv[2]) : 1;
    char line[16];
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    setlinebuf(stdout);
    puts("ready");
    while (rounds ? round_number < rounds : fgets(line, sizeof line, stdin) != NULL) {
        run_round(threads, count);
        if (!rounds)
            puts("round");
    }
    round_number = -1;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("truth faults %d\n", faults);
    return faults != 0;
}
