#include <unistd.h>

int plugin_work(int round)
{
    return round + getpid(); /* in plugin */
}
