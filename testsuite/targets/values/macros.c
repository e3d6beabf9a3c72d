/* Macros in expressions. It is built with -DGIVEN=7. */
#include "expect.h"

#include "macros.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <sys/stat.h>

#define SQUARE(x) ((x) * (x))
#define TWICE(f, x) f(f(x))
#define BARE(x) -x
#define JOIN(a, b) a##b
#define JOIN_LATER(a, b) JOIN(a, b)
#define TEXT(x) #x
#define TEXT_LATER(x) TEXT(x)
#define FIRST(a, ...) a
#define THIRD(a, b, c, ...) c
#define COUNT(...) THIRD(0, ##__VA_ARGS__, 1, 0)
#define SUM(a, ...) (a __VA_OPT__(+FIRST(__VA_ARGS__)))
#define NAMED(rest...) (rest)
#define NOTHING()
#define ALIAS SQUARE
#define STATE(holder) ((holder)->inner)
#define TYPE unsigned char
#define BLOCK ({ 1; })
#define TEN(x) x x x x x x x x x x
#define LATE 9

struct holder {
    char tag;
    struct {
        int count;
    } inner;
} holder = {'t', {5}};
struct stat status = {.st_mode = S_IFDIR, .st_mtim = {77, 0}};
int again = 10, ping = 1, pong = 2, value_2 = 22, shadowed = 3;
#define again (again + 1)
#define ping (pong * 10)
#define pong (ping + 5)

int main(void)
{
    in_header();
    EXPECT_SHOWN("GIVEN", "7");
    EXPECT(PLACE + LATE + __STDC__ + shadowed);
    EXPECT(SQUARE(1 + 2) + TWICE(SQUARE, 2) + ALIAS(3));
    EXPECT(-BARE(-4) NOTHING());
    EXPECT(JOIN(1, 2) + JOIN(, 3) + JOIN(4, ) + JOIN_LATER(value_, PLACE));
    EXPECT(1 JOIN(<, <) 3);
    EXPECT(sizeof TEXT(PLACE "a\n") + 100 * sizeof TEXT_LATER(PLACE));
    EXPECT(FIRST((1, 2), 3) + 10 * COUNT(8) + 100 * SUM(1) + 1000 * SUM(1, 2) + NAMED(1, 2));
    EXPECT(again + 100 * ping + 10000 * pong);
    EXPECT(STATE(&holder).count + (TYPE)257 + offsetof(struct holder, inner));
    EXPECT(S_ISDIR(status.st_mode) + status.st_mtime + INT_MAX / 2 + EINTR);
    EXPECT_SHOWN("errno", "[0-9]+");
    EXPECT_SHOWN("sizeof \"PLACE\"", "6");
    EXPECT_REFUSED("SQUARE(1, 2)", "takes 1 argument, not 2");
    EXPECT_REFUSED("BLOCK", "in the expansion");
    EXPECT_REFUSED("TEN(TEN(TEN(TEN(TEN(TEN(TEN(TEN(TEN(1)))))))))", "too long");
    check_here();
#undef PLACE
#define shadowed 4
    EXPECT(shadowed);
    EXPECT_REFUSED("PLACE", "not defined");
    check_here(); /* last */
    return 0;
}
