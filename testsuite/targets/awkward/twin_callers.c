/* Different callers leave identical inner frames at identical addresses, some through frames of
 * varying size and with stale return addresses of the other still on the stack. */
#include "awkward.h"
#include <alloca.h>

static void *volatile kept;

KEEP static void descend(int depth)
{
    if (depth == 0)
        kept = malloc(1);
    else
        descend(depth - 1);
    NO_TAIL_CALL();
}

KEEP static void pad(size_t size)
{
    char *space = alloca(size);
    __asm__ volatile("" : : "r"(space));
    descend(40);
    NO_TAIL_CALL();
}

#define CALLER(name, frame_size, call)                                                             \
    KEEP static void name(void)                                                                    \
    {                                                                                              \
        char frame[frame_size];                                                                    \
        __asm__ volatile("" : : "r"(frame));                                                       \
        call;                                                                                      \
        NO_TAIL_CALL();                                                                            \
    }

CALLER(first_twin, 16, descend(40))
CALLER(second_twin, 16, descend(40))
CALLER(small_frame, 16, pad(4096))
CALLER(large_frame, 16 + 2048, pad(2048))

int main(void)
{
    for (int i = 0; i < 1200; i++) {
        first_twin();
        if (i % 2 == 0)
            second_twin();
        if (i % 3 == 0)
            small_frame();
        if (i % 4 == 0)
            large_frame();
    }
    expect("i.heapalloccnt", "first_twin", 1200);
    expect("i.heapalloccnt", "second_twin", 600);
    expect("i.heapalloccnt", "small_frame", 400);
    expect("i.heapalloccnt", "large_frame", 300);
    return ok();
}
