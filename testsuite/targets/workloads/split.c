/* A program that knows its own profile.
 *
 * usage: split [SECONDS [THREADS]]
 * Each thread spends half its CPU time in heavy(), 30% in medium() and 20% in
 * light(), in slices of uneven length so that no sampling period locks onto
 * them. The CPU seconds that it measured itself are printed as "truth" lines.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noipa))

enum { MAX_THREADS = 512, STEPS_PER_UNIT = 100000 };

struct spent {
    double heavy, medium, light;
    unsigned long seed; /* Threads with the same slices would all be sampled at the same places. */
};

static double seconds_each;

static double cpu_now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

KEEP static unsigned long spin(unsigned long x, long steps)
{
    for (long i = 0; i < steps; i++) {
        x = x * 6364136223846793005UL + 1442695040888963407UL;
        x ^= x >> 29;
    }
    return x;
}

KEEP static unsigned long heavy(unsigned long x, long unit)
{
    return spin(x, 5 * unit) + 1;
}
KEEP static unsigned long medium(unsigned long x, long unit)
{
    return spin(x, 3 * unit) + 2;
}
KEEP static unsigned long light(unsigned long x, long unit)
{
    return spin(x, 2 * unit) + 3;
}

KEEP static void *worker(void *arg)
{
    struct spent *spent = arg;
    unsigned long x = spent->seed + 1;
    for (double start = cpu_now(), t0 = start; t0 - start < seconds_each;) {
        long unit = STEPS_PER_UNIT + (long)(x % (4 * STEPS_PER_UNIT));
        x = heavy(x, unit);
        double t1 = cpu_now();
        x = medium(x, unit);
        double t2 = cpu_now();
        x = light(x, unit);
        double t3 = cpu_now();
        spent->heavy += t1 - t0;
        spent->medium += t2 - t1;
        spent->light += t3 - t2;
        t0 = t3;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static struct spent spent[MAX_THREADS];
    static pthread_t threads[MAX_THREADS];
    int count = argc > 2 ? atoi(argv[2]) : 1;
    seconds_each = argc > 1 ? atof(argv[1]) : 2.0;
    if (count < 1 || count > MAX_THREADS)
        return 2;

    for (int i = 1; i < count; i++) {
        spent[i].seed = (unsigned long)i;
        pthread_create(&threads[i], NULL, worker, &spent[i]);
    }
    worker(&spent[0]);
    for (int i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
        spent[0].heavy += spent[i].heavy;
        spent[0].medium += spent[i].medium;
        spent[0].light += spent[i].light;
    }
    printf("truth heavy %.6f\ntruth medium %.6f\ntruth light %.6f\n", spent[0].heavy,
           spent[0].medium, spent[0].light);
    return 0;
}
