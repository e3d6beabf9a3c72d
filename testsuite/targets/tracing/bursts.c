/* For each line of its input, allocates enough to fill some megabytes of an experiment. At the
 * line "fork" it ends, and leaves that and the rest to a child. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ALLOCATIONS = 400000 };

__attribute__((noipa)) static void burst(void)
{
    for (int i = 0; i < ALLOCATIONS; i++) {
        void *volatile block = malloc(i % 100);
        free(block);
    }
}

int main(void)
{
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        if (line[0] == 'f' && fork() != 0)
            _exit(0);
        burst();
        printf("%d\n", ALLOCATIONS);
        fflush(stdout);
    }
    return 0;
}
