/* A thread works with less stack to spare than the frame of a signal takes. */
#include "awkward.h"

enum { SPARE = 700 };

KEEP static void at_the_edge(void)
{
    burn(0.3);
}

static void *descend(void *unused)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &bottom, &size);
    cpu_now(); /* binds the symbol while there is room */
    volatile char filler[(char *)&size - (char *)bottom - SPARE];
    filler[0] = 0;
    at_the_edge();
    return filler[0] ? NULL : unused;
}

int main(void)
{
    pthread_join(start(descend), NULL);
    expect("i.totalcpu", "at_the_edge", 0.3);
    return ok();
}
