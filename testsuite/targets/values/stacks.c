/* Stacks that are hard to show. The argument chooses one; each ends in stop_here() or a crash. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_barrier_t started;
static volatile int spinning;
static __thread int own = -1;

void stop_here(void)
{
}

static int descend(int depth)
{
    if (depth == 0)
        stop_here();
    return depth ? descend(depth - 1) + 1 : 0;
}

static void *spin(void *number)
{
    own = (int)(long)number;
    pthread_barrier_wait(&started);
    /* Every thread that has been counted is at the one instruction of the loop, or about to be. */
    __asm__ volatile("lock incl %0; 1: jmp 1b" : "+m"(spinning));
    return NULL;
}

static void start_threads(void)
{
    enum { COUNT = 3 };
    pthread_t thread;
    pthread_barrier_init(&started, NULL, COUNT);
    for (long i = 0; i < COUNT; i++)
        pthread_create(&thread, NULL, spin, (void *)(100 + i));
    while (spinning < COUNT)
        sched_yield();
    stop_here();
}

static void damage(void)
{
    void **frame = __builtin_frame_address(0);
    frame[0] = frame[1] = (void *)0x4141414141414141;
    stop_here();
}

static void use_plugin(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    stop_here();
    ((void (*)(void))dlsym(plugin, "touch"))();
    stop_here();
}

int main(int argc, char **argv)
{
    const char *choice = argv[argc - 1];
    void (*volatile nowhere)(void) = NULL;
    if (strcmp(choice, "deep") == 0)
        descend(3000);
    else if (strcmp(choice, "threads") == 0)
        start_threads();
    else if (strcmp(choice, "damaged") == 0)
        damage();
    else if (strcmp(choice, "plugin") == 0)
        use_plugin();
    else if (strcmp(choice, "abort") == 0)
        abort(); /* aborts */
    else
        nowhere(); /* calls nowhere */ // NOLINT(*CallAndMessage)
    return 0;
}
