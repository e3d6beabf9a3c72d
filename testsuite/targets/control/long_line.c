/* A line that would take an hour one instruction at a time. */
#define REPEAT(count, statement)                                                                   \
    for (long round = 0; round < (count); round++)                                                 \
    statement

int main(void)
{
    long sum = 0;
    REPEAT(50000000, sum++); /* long line */
    return sum == 0;         /* after it */
}
