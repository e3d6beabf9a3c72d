/* A server and its workers, in as many ways as the first argument names. The second is a count. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int served, identity;
int *shared_count;
int gate[2];
char *program;
void *inherited, *inherited_mapping;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int whoami(void)
{
    return identity;
}

int work(int id)
{
    served += id + 1;
    return id; /* worked */
}

void ready(void)
{
}

void done(void)
{
}

static void say(const char *word, int number)
{
    dprintf(STDOUT_FILENO, "%s %d\n", word, number);
}

/* Prints a sum that tells whether every status has arrived. */
static void reap(void)
{
    int status, sum = 0;
    while (wait(&status) > 0)
        sum += WIFEXITED(status) ? WEXITSTATUS(status) : 1000 * WTERMSIG(status);
    say("statuses", sum);
    done();
}

static pid_t start(int id, int (*body)(int))
{
    pid_t child = fork();
    if (child == 0) {
        identity = id;
        close(gate[1]);
        _exit(body(id));
    }
    return child;
}

/* Works once the parent has opened the gate. */
static int gated(int id)
{
    return (int)read(gate[0], &(char){0}, 1) + work(id) % 100;
}

static int crashing(int id)
{
    int *volatile pointer = id == 2 ? NULL : &id;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
    return *pointer; /* crash */
}

static void *in_thread(void *id)
{
    return (void *)(long)work((int)(long)id);
}

static int threaded(int id)
{
    pthread_t threads[3];
    for (int index = 0; index < 3; index++)
        pthread_create(&threads[index], NULL, in_thread, (void *)(long)id);
    for (int index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
    return id;
}

static int lineage(int depth)
{
    int status = 0;
    if (depth < 4)
        waitpid(start(depth + 1, lineage), &status, 0);
    return work(depth) + WEXITSTATUS(status);
}

static int loading(int id)
{
    double (*function)(double) = (double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "j0");
    return id + (int)function(0);
}

static int orphan(int parent)
{
    setsid();
    while (getppid() == parent)
        usleep(1000);
    say("daemon", getpid());
    return work(7);
}

/* Works for each byte of the gate, until that is closed. */
static int serving(int id)
{
    say("worker", getpid());
    while (read(gate[0], &(char){0}, 1) == 1)
        say("served", work(id));
    return work(id);
}

static int counting(int id)
{
    ++*shared_count;
    return id;
}

static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

void *burn(int id)
{
    for (volatile long turn = 0; turn < 30000000; turn++)
        continue;
    return malloc((size_t)id << 22);
}

static int costly(int id)
{
    pthread_t thread;
    void *volatile block = burn(id);
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, hold_lock, NULL);
    usleep(300000);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    return work(block ? id : 0);
}

/* Its second thread never gets the lock. */
static int stuck(int id)
{
    pthread_t thread;
    void *volatile block = burn(id);
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, hold_lock, block);
    return pause();
}

/* Releases what its parent has allocated, and then twice grows by `id` MB in small blocks. */
static int growing(int id)
{
    static void *blocks[1 << 14];
    free(inherited);
    munmap(inherited_mapping, 1 << 20);
    for (int round = 0; round < 2; round++) {
        for (int index = 0; index < id << 10; index++)
            blocks[index] = malloc(1024); /* grow */
        for (int index = 0; index < id << 10; index++)
            free(blocks[index]);
    }
    return id;
}

static int deadlocking(int id)
{
    pthread_mutex_lock(&lock);
    return pthread_mutex_lock(&lock) + id;
}

static void spawn_in_every_way(void)
{
    char *arguments[] = {program, "child", "2", NULL}, *command;
    pid_t child;
    if (vfork() == 0) { /* NOLINT: the debugger must cope with it */
        execl(program, program, "child", "1", NULL);
        _exit(99);
    }
    wait(&(int){0});
    posix_spawn(&child, program, NULL, NULL, arguments, environ);
    wait(&(int){0});
    if (asprintf(&command, "%s child 3", program) > 0)
        say("system", WEXITSTATUS(system(command))); /* NOLINT: the same */
    if (fork() == 0)
        _exit(execlp("sh", "sh", "-c", "exit 4", NULL));
    work(0);
}

static void *storm(void *count)
{
    char *arguments[] = {"true", NULL};
    for (long index = 0; index < (long)count; index++) {
        pid_t child;
        int status = -1;
        if (index % 4)
            child = start(0, work);
        else
            posix_spawnp(&child, "true", NULL, NULL, arguments, environ);
        work(0);
        if (waitpid(child, &status, 0) != child || status != 0)
            say("lost", status);
    }
    return NULL;
}

static void storm_in_threads(long count)
{
    pthread_t threads[3];
    for (int index = 0; index < 3; index++)
        pthread_create(&threads[index], NULL, storm, (void *)count);
    for (int index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
}

/* Passes each line of the input to a worker. */
static void serve(void)
{
    char line[16];
    while (fgets(line, sizeof line, stdin) && write(gate[1], "", 1) == 1)
        continue;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*body)(int);
    } modes[] = {{"pool", gated},       {"crash", crashing},       {"blocked", crashing},
                 {"threads", threaded}, {"lineage", lineage},      {"library", loading},
                 {"serve", serving},    {"shared", counting},      {"costly", costly},
                 {"stuck", stuck},      {"deadlock", deadlocking}, {"grow", growing}};
    const char *mode = argv[1];
    int count = argc > 2 ? atoi(argv[2]) : 3;
    sigset_t children;
    program = argv[0];
    if (strcmp(mode, "child") == 0 || pipe(gate) != 0)
        return work(count);
    shared_count =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    if (strcmp(mode, "blocked") == 0)
        sigprocmask(SIG_BLOCK, &children, NULL);
    if (strcmp(mode, "daemon") == 0) /* mapped */
        return start(getpid(), orphan) < 0 ? 1 : 5;
    if (strcmp(mode, "grow") == 0) {
        inherited = malloc(1 << 20);
        inherited_mapping = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (strcmp(mode, "spawn") == 0)
        spawn_in_every_way();
    if (strcmp(mode, "storm") == 0)
        storm_in_threads(count);
    for (size_t index = 0; index < sizeof modes / sizeof *modes; index++)
        for (int id = 1; id <= count && strcmp(mode, modes[index].name) == 0; id++)
            if (start(id, modes[index].body) > 0 && modes[index].body == counting)
                wait(NULL);
    ready();
    if (strcmp(mode, "serve") == 0)
        serve();
    close(gate[1]); /* open */
    usleep(50000);  /* sleep */
    reap();         /* reap */
    return 0;
}
