/* A small server with three faults, each chosen by an argument: slow, grow and stall. */
#include "work.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 2, REQUESTS = 1000 };

struct request {
    int id;
    char path[32];
};

struct entry {
    struct entry *next;
    char page[16384];
};

static const char *fault = "";
static int worker_count = WORKERS;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *cache;
static _Atomic int is_saving;

static NOINLINE void scan_all_rows(void)
{
    BURN_MS(300);
}

static NOINLINE void cache_page(const char *path)
{
    struct entry *entry = malloc(sizeof *entry);

    strcpy(entry->page, path);
    pthread_mutex_lock(&cache_lock);
    entry->next = cache;
    cache = entry;
    pthread_mutex_unlock(&cache_lock);
}

static NOINLINE void write_snapshot(void)
{
    pthread_mutex_lock(&cache_lock);
    for (is_saving = 1;;)
        pause(); /* a disk that never answers */
}

NOINLINE void handle(const struct request *request)
{
    char *reply = strdup(request->path);

    if (strcmp(request->path, "/search?q=%") == 0)
        scan_all_rows();
    if (strcmp(fault, "slow") != 0)
        cache_page(request->path);
    KEEP(reply);
    free(reply);
}

static void *serve(void *first)
{
    for (int id = (int)(long)first; id < REQUESTS; id += worker_count) {
        struct request request = {.id = id};

        if (id == 700 && strcmp(fault, "slow") == 0)
            strcpy(request.path, "/search?q=%");
        else
            sprintf(request.path, "/item/%d", id);
        handle(&request);
    }
    return NULL;
}

static void *serve_for_ever(void *first)
{
    for (;; usleep(1000))
        if (is_saving)
            handle(&(struct request){(int)(long)first, "/"});
}

int main(int argc, char **argv)
{
    pthread_t workers[WORKERS];

    fault = argc > 1 ? argv[1] : fault;
    if (strcmp(fault, "grow") == 0)
        worker_count = 1;
    if (strcmp(fault, "stall") == 0) {
        pthread_create(&workers[0], NULL, serve_for_ever, NULL);
        write_snapshot();
    }
    for (long i = 0; i < worker_count; i++)
        pthread_create(&workers[i], NULL, serve, (void *)i);
    for (int i = 0; i < worker_count; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
