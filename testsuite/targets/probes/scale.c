/* A plugin. Copies with different factors have different code at the same addresses. */
#ifndef FACTOR
#define FACTOR 1
#endif

int scale(int number)
{
    return number * FACTOR + 1000;
}
