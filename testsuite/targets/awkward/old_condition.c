/* A program linked long ago uses glibc's first condition variables, which are one pointer wide. */
#include "awkward.h"

__asm__(".symver pthread_cond_init,pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver pthread_cond_timedwait,pthread_cond_timedwait@GLIBC_2.2.5");

int main(void)
{
    static const char untouched[sizeof(pthread_cond_t)];
    static pthread_cond_t condition;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_init(&condition, NULL);
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){1, 0}) == ETIMEDOUT);
    CHECK(memcmp((char *)&condition + 8, untouched, sizeof condition - 8) == 0);
    return ok();
}
