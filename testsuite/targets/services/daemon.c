/* With a path, becomes a daemon by a double fork and waits for that file to exist. It then works
 * and sleeps for 0.2 s each. Without one, it only works. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

__attribute__((noipa)) void work(void)
{
    spin(0.2);
}

__attribute__((noipa)) void rest(void)
{
    usleep(200000);
    __asm__ volatile("");
}

int main(int count, char **arguments)
{
    if (count > 1) {
        if (fork() != 0 || setsid() < 0 || fork() != 0)
            return 3;
        alarm(120);
        while (access(arguments[1], F_OK) != 0)
            usleep(5000);
        rest();
    }
    work();
    return 0;
}
