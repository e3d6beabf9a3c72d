/* One function for each condition, all called with the same varied arguments. The program prints
 * how often the compiler found each condition true. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum colour { RED = -1, GREEN, BLUE };

struct item {
    signed char small;
    unsigned short medium;
    int field : 5;
    unsigned wide_field : 22;
    bool flag;
    enum colour colour;
    char tag[4];
    long values[3];
    union {
        float ratio;
        unsigned bits;
    };
    struct item *next;
};

struct pair {
    int first, second;
};

long global;
static short table[2][3] = {{1, -2, 3}, {-4, 5, -6}};
__thread int own;
const char *chosen = "beta";

#define CONDITIONS(X)                                                                              \
    X(0, i == -3)                                                                                  \
    X(1, i < u)                                                                                    \
    X(2, i < (long)u - 30)                                                                         \
    X(3, i / 4 == -1 || i % 7 == -2)                                                               \
    X(4, u / 3 % 5 >= 2)                                                                           \
    X(5, (i >> 2) + (u >> 28) > 3)                                                                 \
    X(6, (1 << (u & 31)) < 0)                                                                      \
    X(7, i * 1000000000 > 0)                                                                       \
    X(8, -i > ~i * 2 && !(i & 1))                                                                  \
    X(9, (unsigned char)i > 200)                                                                   \
    X(10, item->small<0 && item->medium> 40000)                                                    \
    X(11, item->field == -3 || item->wide_field - 2000000 < 0)                                     \
    X(12, item->flag != (item->colour == RED))                                                     \
    X(13, item->next && item->next->values[2] > item->values[u % 3])                               \
    X(14, (*item).values + 2 - item->values + i == 3)                                              \
    X(15, &item->values[1] > (long *)item && *(item->values + 1) < 0)                              \
    X(16, d > 1.5)                                                                                 \
    X(17, f == 0.1f * i)                                                                           \
    X(18, f *f - d / 3 <= i)                                                                       \
    X(19, (int)-d % 2 == 1)                                                                        \
    X(20, d && item->ratio >= 0.3)                                                                 \
    X(21, (i > 0 ? d : u) > 4)                                                                     \
    X(22, global % 3 == 1 && table[u & 1][u % 3] < 0)                                              \
    X(23, own == 2 || errno == 3)                                                                  \
    X(24, pair.second - pair.first > 2)                                                            \
    X(25, strcmp(name, "beta") == 0)                                                               \
    X(26, strcmp("b", name) < 0)                                                                   \
    X(27, !strncmp(name, "alphabet", 3))                                                           \
    X(28, strcmp(name, chosen) > 0)                                                                \
    X(29, name[0] == 'a' && sizeof *item > 8)                                                      \
    X(30, (bool)(u & 256) + (long)u * u % 5 == 1)                                                  \
    X(31, (float)(u + 16777216L) == u + 16777216.0)

/* These mean more to the debugger than to the compiler. */
#define SPELLED(X)                                                                                 \
    X(32, "name == \"alpha\"", !strcmp(name, "alpha"))                                             \
    X(33, "\"\" != name", *name != 0)                                                              \
    X(34, "item->tag == \"abcd\"", !memcmp(item->tag, "abcd", 4))                                  \
    X(35, "item->tag == \"ab\"", !memcmp(item->tag, "ab", 3))                                      \
    X(36, "$_streq(name, \"beta\")", !strcmp(name, "beta"))                                        \
    X(37, "(int)$arg2 > 5 && $sp != 0", i > 5)

#define PARAMETERS                                                                                 \
    struct item *item, int i, unsigned u, double d, float f, const char *name, struct pair pair

static long truths[64];

/* A function from a macro has only one line, which leaves its prologue with no known end. */
__attribute__((always_inline)) static inline void end_prologue(void)
{
    __asm__ volatile("nop");
}

/* NOLINTBEGIN(misc-unused-parameters) */
#define DEFINE_SPELLED(number, text, condition)                                                    \
    __attribute__((noinline)) void test##number(PARAMETERS)                                        \
    {                                                                                              \
        end_prologue();                                                                            \
        truths[number] += !!(condition);                                                           \
    }
#define DEFINE(number, condition) DEFINE_SPELLED(number, , condition)
CONDITIONS(DEFINE)
SPELLED(DEFINE_SPELLED)
/* NOLINTEND(misc-unused-parameters) */

#define LIST_SPELLED(number, text, condition) {test##number, text},
#define LIST(number, condition) {test##number, #condition},
static volatile struct {
    void (*function)(PARAMETERS);
    const char *text;
} tests[] = {CONDITIONS(LIST) SPELLED(LIST_SPELLED)};

int main(void)
{
    static const char *const names[] = {"alpha", "beta", "", "alp", "betas", "\xff"};
    struct item other = {.values = {1, 2, 3}};
    for (int i = -20; i < 20; i++) {
        unsigned u = i % 3 ? i * 2654435761U : (unsigned)(i + 20);
        struct item item = {i * 9, u, i, u, u & 4, u % 3 - 1, "", {i, -i, u % 7}, {i / 10.0f}};
        memcpy(item.tag, i % 4 ? i % 3 ? "abcd" : "ab\0d" : "abc", sizeof item.tag);
        item.next = i % 5 ? &other : NULL;
        global = u;
        own = i & 3;
        for (size_t test = 0; test < sizeof tests / sizeof *tests; test++) {
            errno = u % 5;
            tests[test].function(&item, i, u, i * 0.75, 0.1f * (i & ~1), names[u % 6],
                                 (struct pair){i, u % 9});
        }
    }
    for (size_t test = 0; test < sizeof tests / sizeof *tests; test++)
        printf("condition %zu %ld %s\n", test, truths[test], tests[test].text);
    return 0;
}
