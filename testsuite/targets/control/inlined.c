/* One function that is inlined twice and also called. */
volatile int sink;

static inline __attribute__((always_inline)) void store(int value)
{
    sink = value;     /* first store */
    sink = value + 1; /* second store */
}

void (*volatile indirect)(int) = store;

int main(void)
{
    sink = 0;  /* before */
    store(10); /* first call */
    sink = 1;  /* between */
    store(20); /* second call */
    indirect(30);
    return 0;
}
