/* Leaves blocks that are lost, and blocks that are reachable from each kind of root. Every kind
 * has a size of its own. */
#include "work.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct node {
    struct node *next;
};

struct node *global;
char *interior;
__thread void *of_thread;
static sem_t is_ready;

NOINLINE void checkpoint(void)
{
    KEEP(0);
}

static NOINLINE struct node *make_list(int length, size_t size)
{
    struct node *head = NULL;

    while (length-- > 0) {
        struct node *node = calloc(1, size);

        node->next = head;
        head = node;
    }
    return head;
}

static NOINLINE void lose(void)
{
    struct node *ring = make_list(3, 48), *parent = make_list(2, 72);

    ring->next->next->next = ring;
    KEEP(ring);
    KEEP(make_list(5, 24));
    KEEP(malloc(1 << 20));
    KEEP(parent);
    free(parent);
}

/* A stale pointer in a live frame would keep a block alive. */
static NOINLINE void wipe_stack(void)
{
    volatile char area[16384];

    for (size_t i = 0; i < sizeof area; i++)
        area[i] = 0;
}

static void *lose_and_end(void *unused)
{
    void *volatile only_on_the_stack = malloc(200);

    KEEP(only_on_the_stack);
    KEEP(make_list(2, 104));
    return unused;
}

static void *hold_and_wait(void *unused)
{
    void *volatile on_the_stack = malloc(300);

    of_thread = malloc(310);
    sem_post(&is_ready);
    pause();
    KEEP(on_the_stack);
    return unused;
}

int main(void)
{
    void **mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;

    sem_init(&is_ready, 0, 0);
    global = make_list(4, 400);
    interior = malloc(500);
    interior += 100;
    of_thread = malloc(600);
    mapped[7] = malloc(700);
    pthread_create(&thread, NULL, hold_and_wait, NULL);
    sem_wait(&is_ready);
    pthread_create(&thread, NULL, lose_and_end, NULL);
    pthread_join(thread, NULL);
    lose();
    wipe_stack();
    checkpoint();
    _exit(0);
}
