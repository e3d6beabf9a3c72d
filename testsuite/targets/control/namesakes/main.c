/* Two source files have one name, and so do a function and a variable in each. */
int net_work(void), disk_work(void);

int main(void)
{
    int sum = net_work();
    return sum + disk_work() - 3;
}
