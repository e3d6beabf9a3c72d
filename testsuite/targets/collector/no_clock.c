/* Computes in two processes, and reads no clock. */
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    pid_t child = fork();
    for (unsigned long x = 1, count = 0; count < 200000000; count++) {
        x = (x ^ x >> 29) * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(x));
    }
    return child > 0 && wait(NULL) < 0;
}
