int in_plugin(int n)
{
    return n + 1; /* IN PLUGIN */
}
