/* A signal interrupts a read, which then fails, restarts or is left by a jump; the handler makes
 * calls of its own. Then a fast timer's handler jumps out of whatever a busy loop is doing. */
#include "awkward.h"
#include <fcntl.h>
#include <setjmp.h>
#include <sys/time.h>

static int channel[2], null;
static sigjmp_buf place;

static void ignore(int number)
{
    (void)number;
}

KEEP static void feed(int number)
{
    CHECK(write(channel[1], &number, 1) == 1);
    NO_TAIL_CALL();
}

static void jump(int number)
{
    siglongjmp(place, number);
}

static void set_timer(void (*handler)(int), int flags, long first_us, long period_us)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, period_us}, {0, first_us}}, NULL);
}

KEEP static void interrupted(void)
{
    char byte;
    set_timer(ignore, 0, 5000, 5000);
    CHECK(read(channel[0], &byte, 1) == -1 && errno == EINTR);
    set_timer(ignore, 0, 0, 0);
}

KEEP static void restarted(void)
{
    char byte;
    set_timer(feed, SA_RESTART, 20000, 0);
    CHECK(read(channel[0], &byte, 1) == 1 && byte == SIGALRM);
}

KEEP static void left(long after_us, int descriptor)
{
    char byte;
    if (sigsetjmp(place, 1))
        return;
    set_timer(jump, 0, after_us, 0);
    for (;;)
        CHECK(read(descriptor, &byte, 1) >= 0);
}

KEEP static void afterwards(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(write(null, "12345", 5) == 5);
    free(malloc(1));
}

int main(void)
{
    null = open("/dev/null", O_RDWR);
    CHECK(null >= 0 && pipe(channel) == 0);
    interrupted();
    restarted();
    for (int round = 0; round < 12; round++)
        left(2000, channel[0]);
    for (int round = 0; round < 500; round++)
        left(30 + round % 50, null);
    afterwards();
    expect("i.ioerrorcnt", "interrupted", 1);
    expect("i.ioreadbytes", "restarted", 1);
    expect("i.ioreadcnt", "restarted", 1);
    expect("i.iowritebytes", "afterwards", 500);
    return ok();
}
