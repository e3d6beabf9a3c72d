/* A library whose function is called by its constructor, by the program and by its destructor. */
static volatile long sink;

__attribute__((noipa)) void plugged(int number)
{
    sink += number;
}

__attribute__((constructor)) static void begin(void)
{
    plugged(-1);
}

__attribute__((destructor)) static void end(void)
{
    plugged(-2);
}
