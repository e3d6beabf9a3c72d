/* Echoes its arguments and one line of its input; crashes on request. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int flags = 255;

static int twice(int number)
{
    return 2 * number; /* in twice */
}

static void echo_line(void)
{
    char byte;

    printf("read: ");
    while (read(STDIN_FILENO, &byte, 1) == 1 && putchar(byte) != '\n')
        continue;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        printf("[%s]\n", argv[i]);
        if (strcmp(argv[i], "read") == 0)
            echo_line();
        if (strcmp(argv[i], "crash") == 0)
            __builtin_trap();
    }
    for (int i = 0; i < 3; i++)
        flags += twice(i) - 2 * i; /* in the loop */
    return 0;
}
