/* Reads lines from the terminal with echo off; with an argument, with SIGINT blocked too. */
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

static void report(const char *line)
{
    struct termios modes;
    tcgetattr(STDIN_FILENO, &modes);
    printf("echo is %s, got %s", modes.c_lflag & ECHO ? "on" : "off", line);
}

int main(int argc, char **argv)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    if (argv[argc - 1] != argv[0])
        sigprocmask(SIG_BLOCK, &blocked, NULL);
    struct termios modes;
    char line[64];
    tcgetattr(STDIN_FILENO, &modes);
    modes.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    puts("listening");
    while (fgets(line, sizeof line, stdin))
        report(line);
    return 0;
}
