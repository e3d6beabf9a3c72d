/* A library allocates before main and after it, and a thread does so as it ends.
 * build: cc $FLAGS -shared -fPIC -DLIBRARY $SOURCE -o libearly.so
 * build: cc $FLAGS $SOURCE -Wl,--no-as-needed -L. -learly -Wl,-rpath,'$ORIGIN' -o program
 */
#include "awkward.h"

static void *volatile kept;

#ifdef LIBRARY
KEEP __attribute__((constructor)) static void early(void)
{
    kept = malloc(11);
    burn(0.2);
}

KEEP __attribute__((destructor)) static void late(void)
{
    free(kept);
    kept = malloc(22);
}
#else
static pthread_key_t key;

KEEP static void last_of_thread(void *value)
{
    kept = malloc(33);
    pthread_setspecific(key, value); /* so it runs in every round of destructors */
}

static void *set_key(void *unused)
{
    pthread_setspecific(key, &key);
    return unused;
}

int main(void)
{
    pthread_key_create(&key, last_of_thread);
    pthread_join(start(set_key), NULL);
    expect("i.totalcpu", "early", 0.2);
    expect("i.heapallocbytes", "early", 11);
    expect("i.heapleakbytes", "early", 0);
    expect("i.heapleakbytes", "late", 22);
    expect("i.heapleakbytes", "last_of_thread", 4 * 33);
    return ok();
}
#endif
