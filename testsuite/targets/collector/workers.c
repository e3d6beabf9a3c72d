/* Runs four workers in turn. Each ends in its own way while it holds 8 MB, and a destructor
 * releases one small block. After the first, it says so and waits for input. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile held, *volatile tidied;

__attribute__((destructor)) static void tidy(void)
{
    free(tidied);
}

__attribute__((noipa)) static void hoard(void)
{
    held = malloc(8 << 20);
}

__attribute__((noipa)) static void borrow(void)
{
    tidied = malloc(100);
}

static void work(int number)
{
    hoard();
    if (number == 0)
        raise(SIGKILL);
    if (number == 1)
        _exit(1);
    borrow();
    exit(number);
}

int main(void)
{
    for (int number = 0; number < 4; number++) {
        if (fork() == 0)
            work(number);
        wait(NULL);
        if (number == 0 && (write(STDOUT_FILENO, "killed\n", 7) < 0 || read(0, &(char){0}, 1) < 0))
            return 1;
    }
    return 0;
}
