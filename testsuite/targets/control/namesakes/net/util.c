static int kind = 1;

static int helper(void)
{
    return kind;
}

int net_work(void)
{
    int result = helper();
    return result;
}
