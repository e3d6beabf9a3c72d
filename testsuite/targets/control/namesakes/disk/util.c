static int kind = 2;

static int helper(void)
{
    return kind;
}

int disk_work(void)
{
    int result = helper();
    return result;
}
