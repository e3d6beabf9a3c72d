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
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *cache;
static _Atomic int next_id, served_count, is_searching, is_saving;

/* It begins before every other request and ends after, so no stall can make one of them slower. */
static NOINLINE void scan_all_rows(void)
{
    is_searching = 1;
    BURN_MS(300);
    while (served_count < REQUESTS - 1)
        BURN_MS(1);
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

static void *serve(void *unused)
{
    for (int id; (id = next_id++) < REQUESTS;) {
        struct request request = {.id = id};

        if (id == 0 && strcmp(fault, "slow") == 0)
            strcpy(request.path, "/search?q=%");
        else
            sprintf(request.path, "/item/%d", id);
        handle(&request);
        served_count++;
    }
    return unused;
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
    int worker_count = strcmp(fault, "grow") == 0 ? 1 : WORKERS;
    if (strcmp(fault, "stall") == 0) {
        pthread_create(&workers[0], NULL, serve_for_ever, NULL);
        write_snapshot();
    }
    for (int i = 0; i < worker_count; i++) {
        pthread_create(&workers[i], NULL, serve, NULL);
        while (strcmp(fault, "slow") == 0 && !is_searching)
            usleep(1000);
    }
    for (int i = 0; i < worker_count; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
