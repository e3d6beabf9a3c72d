int plugin_work(int round);

int main(void)
{
    return plugin_work(1) == 0;
}
