/* A library whose time is spent in a function that it does not export. */
#include "../awkward/awkward.h"

KEEP static void hidden_work(double seconds)
{
    burn(seconds);
}

void exported_work(double seconds)
{
    hidden_work(seconds);
    NO_TAIL_CALL();
}
