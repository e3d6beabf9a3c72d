/* Comes by descriptors in every way, and writes a different number of bytes through each. */
#include "../awkward/awkward.h"
#include <fcntl.h>
#include <sys/stat.h>

static char bytes[1000];
static int shared;
static pthread_barrier_t turn;

static int create(const char *name)
{
    return open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static void put(int descriptor, int size)
{
    CHECK(write(descriptor, bytes, (size_t)size) == size);
}

static void *write_twice(void *unused)
{
    put(shared, 32);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    put(shared, 64);
    return unused;
}

static void reuse_under_another_thread(void)
{
    shared = create("before");
    pthread_barrier_init(&turn, NULL, 2);
    pthread_t thread = start(write_twice);
    pthread_barrier_wait(&turn);
    CHECK(close(shared) == 0 && create("after") == shared);
    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
}

int main(void)
{
    put(1, 1); /* inherited */
    int first = create("first"), channel[2];
    put(first, 2);
    put(dup(first), 4);
    CHECK(close(first) == 0 && pipe(channel) == 0 && channel[0] == first);
    put(channel[1], 8);
    CHECK(read(channel[0], bytes, 8) == 8);
    CHECK(dup2(create("redirected"), 1) == 1);
    put(1, 16);
    reuse_under_another_thread();

    CHECK(access("missing", F_OK) == -1 && mkdir("folder", 0700) == 0);
    int folder = open("folder", O_RDONLY);
    CHECK(openat(folder, "absent", O_RDONLY) == -1);
    CHECK(chdir("folder") == 0 && access("./missing", F_OK) == -1);
    put(create("odd\033[31m\nname"), 128);
    pid_t child = fork();
    if (child == 0) {
        put(1, 256);
        execlp("sh", "sh", "-c", "printf %512s x", (char *)NULL);
    }
    reap(child);
    if ((child = fork()) == 0) {
        FILE *late = fopen("late", "w");
        fputs("written by exit", late);
        exit(0);
    }
    reap(child);
    return 0;
}
