/* Works in short rounds. With an argument it sleeps before each; otherwise it only calls mark(). */
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) static void mark(int round)
{
    (void)round;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int round = 0; round < 100; round++) {
        if (argc > 1)
            usleep(500);
        mark(round);
        for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 200;)
            continue;
    }
    return 0;
}
