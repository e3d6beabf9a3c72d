/* The program uses every real-time signal, the collector's among them: handled, pending, ignored.
 */
#include "awkward.h"
#include <sys/signalfd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t received;

static void add_value(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    received += info->si_value.sival_int;
}

static void use(int number)
{
    struct sigaction before, action = {.sa_sigaction = add_value, .sa_flags = SA_SIGINFO};
    struct signalfd_siginfo read_info;
    siginfo_t info;
    sigset_t only, pending;
    sigemptyset(&only);
    sigaddset(&only, number);
    received = 0;
    CHECK(sigaction(number, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    CHECK(sigqueue(getpid(), number, (union sigval){.sival_int = 1}) == 0 && received == 1);

    sigprocmask(SIG_BLOCK, &only, NULL);
    for (int value = 10; value <= 1000; value *= 10)
        CHECK(sigqueue(getpid(), number, (union sigval){.sival_int = value}) == 0);
    CHECK(received == 1 && sigpending(&pending) == 0 && sigismember(&pending, number));
    burn(0.005);
    CHECK(sigwaitinfo(&only, &info) == number && info.si_value.sival_int == 10);
    int descriptor = signalfd(-1, &only, 0);
    CHECK(read(descriptor, &read_info, sizeof read_info) > 0 && read_info.ssi_int == 100);
    close(descriptor);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    CHECK(received == 1001);
    CHECK(sigset(number, SIG_HOLD) != SIG_HOLD && sigset(number, SIG_DFL) == SIG_HOLD);
    burn(0.005);
    sigignore(number);
    CHECK(raise(number) == 0 && received == 1001);
}

KEEP static void afterwards(void)
{
    burn(0.3);
}

int main(int argc, char **argv)
{
    sigset_t mask;
    if (argc == 1) {
        for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
            use(number);
        afterwards();
        sigfillset(&mask);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        CHECK(execl(argv[0], argv[0], "again", (char *)NULL) != -1);
    }
    sigprocmask(SIG_SETMASK, NULL, &mask);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(sigismember(&mask, number) && signal(number, SIG_DFL) == SIG_IGN);
    expect("i.totalcpu", "afterwards", 0.3);
    return ok();
}
