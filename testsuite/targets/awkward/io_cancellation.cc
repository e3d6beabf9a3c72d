/* Threads are cancelled while they are blocked in a read, and while they write as fast as they can.
 * Their destructors must run, and the calls that those make must be counted.
 * build: c++ $FLAGS $SOURCE -o program
 */
#include "awkward.h"
#include <atomic>
#include <fcntl.h>
#include <sched.h>

enum { BLOCKED = 10, BUSY = 300 };

static int never[2], null;
static std::atomic<int> started, destroyed;

extern "C" KEEP void say_goodbye()
{
    CHECK(write(null, "bye", 3) == 3);
    destroyed++;
}

struct guard {
    ~guard()
    {
        say_goodbye();
    }
};

static void *block(void *)
{
    guard held;
    char byte;
    started++;
    CHECK(read(never[0], &byte, 1) == 2);
    return nullptr;
}

static void *hurry(void *)
{
    guard held;
    for (int count = 0;; count++) {
        started += count == 100;
        CHECK(write(null, "x", 1) == 1);
        if (count % 256 == 255)
            sched_yield();
    }
}

int main()
{
    null = open("/dev/null", O_WRONLY);
    CHECK(null >= 0 && pipe(never) == 0);
    for (int round = 0; round < BLOCKED + BUSY; round++) {
        void *result;
        pthread_t thread = start(round < BLOCKED ? block : hurry);
        while (started <= round)
            usleep(100);
        usleep(round < BLOCKED ? 1000 : 0);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED && destroyed == round + 1);
    }
    expect("i.iowritebytes", "say_goodbye", 3 * (BLOCKED + BUSY));
    return ok();
}
