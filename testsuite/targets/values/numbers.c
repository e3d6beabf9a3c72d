/* Decimal floats, vectors and lists in braces. */
#include "expect.h"

#include <stdlib.h>
#include <string.h>

typedef int four_ints __attribute__((vector_size(16)));
typedef float four_floats __attribute__((vector_size(16)));
typedef signed char four_bytes __attribute__((vector_size(4)));

four_ints ints = {1, -2, 30, 400};
four_floats floats = {0.5F, 1.5F, -2, 8};
four_bytes bytes = {1, 100, -3, 4};
struct record {
    int low : 3, high : 7;
    char name[4];
    struct {
        double x, y;
    } at;
} record;
static int private_count = 6;

#ifdef __clang__
static void judge_decimals(void)
{
}
#else
#define CASES 60
#define DECIMALS(bits)                                                                             \
    _Decimal##bits left##bits[CASES], right##bits[CASES], results##bits[4][CASES];                 \
    __attribute__((noinline)) _Decimal##bits half##bits(int count, _Decimal##bits number)          \
    {                                                                                              \
        return number / count;                                                                     \
    }                                                                                              \
    static void judge##bits(void)                                                                  \
    {                                                                                              \
        for (int i = 0; i < CASES; i++) {                                                          \
            _Decimal##bits a = left##bits[i] = pick(), b = right##bits[i] = pick();                \
            _Decimal##bits all[] = {a + b, a - b, a * b, a / b};                                   \
            for (int j = 0; j < 4; j++) {                                                          \
                results##bits[j][i] = all[j];                                                      \
                if (all[j] == all[j])                                                              \
                    printf("expect $_streq($_as_string(left%d[%d] %c right%d[%d]), "               \
                           "$_as_string(results%d[%d][%d])) => 1\n",                               \
                           bits, i, "+-*/"[j], bits, i, bits, j, i);                               \
            }                                                                                      \
            printf("expect left%d[%d] < right%d[%d] => %d\n", bits, i, bits, i, a < b);            \
        }                                                                                          \
    }

/* Numbers of any length, near 1 and near the limits of each format. */
static _Decimal128 pick(void)
{
    static const _Decimal128 scales[] = {1.DL,    0.01DL,   -1.DL,   -1E-9DL,   1E5DL,   1E60DL,
                                         1E-99DL, 1E-390DL, 1E360DL, 1E-6170DL, 1E6100DL};
    _Decimal128 number = 0;
    for (int count = rand() % 2 ? rand() % 4 : rand() % 35; count > 0; count--)
        number = number * 10 + rand() % 10;
    return number * scales[rand() % (rand() % 3 ? 5 : 11)];
}

DECIMALS(32)
DECIMALS(64)
DECIMALS(128)

_Decimal32 price = 1.50DF, largest = 9.999999E96DF;
_Decimal64 tiny = -0.0000001DD;
_Decimal128 third = 1.DL / 3;

static void judge_decimals(void)
{
    judge32();
    judge64();
    judge128();
    EXPECT_SHOWN("price", "1\\.50");
    EXPECT_SHOWN("largest", "9\\.999999E\\+96");
    EXPECT_SHOWN("largest * 10", "Infinity");
    EXPECT_SHOWN("tiny", "-1E-7");
    EXPECT_SHOWN("third", "0\\.3{34}");
    EXPECT_SHOWN("-price / 100", "-0\\.015");
    EXPECT_SHOWN("(double)price", "1\\.5");
    EXPECT_SHOWN("(_Decimal64)2.25", "2\\.25");
    EXPECT_REFUSED("price + 1.0", "do not mix");
    EXPECT(0.1DD + 0.2DD == 0.3DD);
    EXPECT((_Decimal32)third == 0.3333333DF);
    EXPECT((_Decimal32)12345675 == 12345680);
    EXPECT((long)-123456789012345678.9DL);
    EXPECT(half32(2, price) == 0.75DF && half64(2, 3) == 1.5DD && half128(3, 1) == third);
}
#endif

/* NOLINTNEXTLINE(clang-diagnostic-deprecated-non-prototype) */
__attribute__((noinline, used)) int old_style(number, factor)
float number;
short factor;
{
    return (int)(number * (float)factor);
}

__attribute__((noinline, used)) int new_style(float number)
{
    return (int)(2 * number);
}

int main(void)
{
    EXPECT(old_style(floats[1], 4));
    EXPECT(((int (*)(float))new_style)(floats[1]));
    EXPECT_SHOWN("{{1, 2}, {3, 4}}[1][0]", "3");
    judge_decimals();
    EXPECT((ints + ints * 2)[3] + (10 - ints)[1] + (ints << 2)[2] + (-ints)[0] + (~ints)[1]);
    EXPECT((ints > 1)[2] * 10 + (ints > 1)[0] + (floats <= 1.5F)[1]);
    EXPECT((int)(floats * floats / 2)[3] + (bytes + bytes)[1] + (ints % 7 ^ ints)[3]);
    EXPECT(((four_ints)floats)[0] + (long)(int)bytes);
    EXPECT_SHOWN("ints - 1", "\\(0, -3, 29, 399\\)");
    EXPECT_REFUSED("ints + floats", "different lanes");
    EXPECT_REFUSED("ints * 0.5", "cannot combine");

    EXPECT(((four_ints){1, 2} + ints)[1] + (int[]){4, 5, 6}[2] +
           sizeof "a"
                  "bc");
    EXPECT((struct record){-1, 33, "ab", {.y = 2}}.high + (struct record){.name = "xy"}.name[1]);
    EXPECT_SHOWN("(record = {2, .at = {1, 2.5}}).at.y", "2\\.5");
    EXPECT_SHOWN("{1, 2}", "\\(1, 2\\)");
    EXPECT_SHOWN("{int}&private_count + 'numbers.c'::private_count", "12");
    EXPECT_REFUSED("(int[1]){1, 2}", "no room");
    KEEP(private_count);
    check_here();
    return 0;
}
