/* Five threads wait for ever, each in another way. It says "hung" once all sleep in the kernel. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { THREADS = 5 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t read_only = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static _Atomic pid_t tids[THREADS];

static void *hang(void *way)
{
    tids[(long)way] = gettid();
    switch ((long)way) {
    case 0:
        pthread_mutex_lock(&mutex);
        break;
    case 1:
        pthread_rwlock_rdlock(&written);
        break;
    case 2:
        pthread_rwlock_wrlock(&read_only);
        break;
    case 3:
        sem_timedwait(&semaphore, &(struct timespec){time(NULL) + 3600, 0});
        break;
    default:
        pthread_mutex_lock(&own);
        pthread_cond_wait(&condition, &own);
    }
    return NULL;
}

static int is_in_futex(pid_t tid)
{
    char path[64];
    int number;

    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    FILE *file = fopen(path, "r");
    int is_read = file && fscanf(file, "%d", &number) == 1;
    if (file)
        fclose(file);
    return is_read && number == SYS_futex;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sem_init(&semaphore, 0, 0);
    pthread_mutex_lock(&mutex);
    if (argc > 1 && strcmp(argv[1], "itself") == 0)
        pthread_mutex_lock(&mutex); /* a second time */
    pthread_rwlock_wrlock(&written);
    pthread_rwlock_rdlock(&read_only);
    for (long i = 0; i < THREADS; i++) {
        pthread_create(&thread, NULL, hang, (void *)i);
        while (!is_in_futex(tids[i]))
            usleep(1000);
    }
    puts("hung");
    fflush(stdout);
    for (;;)
        pause();
}
