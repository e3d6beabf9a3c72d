/* A library whose thread-local block is allocated only when a thread first uses it. */
__thread int in_plugin = 7;

void touch(void)
{
    in_plugin++;
}
