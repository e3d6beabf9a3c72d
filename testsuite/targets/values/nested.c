/* GNU C's nested functions, variable-length members and complex numbers. */
#ifndef __clang__ /* which has neither extension, and so cannot lint this */
#include "expect.h"

#include <complex.h>

static int outer(int n, int (*earlier)(void))
{
    struct record {
        char text[n];
        int low : 3, high : 5;
        int after;
    } record;
    _Complex double z = n + 2.0i;
    int own = 10 * n;
    int inner(void)
    {
        EXPECT(own + n);
        check_here();
        return own;
    }
    record.after = n;
    record.low = -2;
    record.high = 9;
    EXPECT_REFUSED("record.high + 1", "optimized out");
    EXPECT((int)(10 * creal(z) + cimag(z)));
    EXPECT(sizeof record + record.after);
    int rows[2][n], fixed[n][2], count = 0;
    KEEP(rows);
    KEEP(fixed);
    EXPECT((count = 0, sizeof rows[count++], count));
    EXPECT((count = 0, sizeof fixed[count++], count));
    EXPECT((int)__imag__(z * z));
    check_here();
    return earlier ? earlier() : outer(n + 2, inner);
}

int main(void)
{
    return outer(3, NULL) != 30;
}
#endif
