/* Data with known contents, and functions to call. It prints what a debugger may have changed. */
#include <complex.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

enum color { RED, GREEN = 5, BLUE };
enum access { READ = 1, WRITE = 2, EXECUTE = 4 };

typedef struct point {
    int x, y;
} point_t;

struct record {
    char name[8];
    point_t at;
    unsigned ready : 1;
    int delta : 5;
    union {
        int whole;
        float real;
    };
    struct record *next;
};

struct mixed {
    double weight;
    long count;
};

struct large {
    long cells[5];
};

struct record second = {"second", {3, 4}, 0, 7, {1}, NULL};
struct record first = {"first", {1, 2}, 1, -3, {.real = 1.5F}, &second};
int primes[] = {2, 3, 5, 7, 11, 13};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
int zeros[1000];
enum color color = GREEN;
enum access access_mode = READ | EXECUTE;
const char *greeting = "hi\033[2J \"there\"\n";
const wchar_t *wide = L"wide";
uint8_t byte = 200;
double tenth = 0.1;
long double extended = 2.5L;
double complex root = 1 + 2 * I;
static int hidden = 17;
__thread int per_thread = 41;

int add(int left, int right)
{
    return left + right;
}

int (*operation)(int, int) = add;

double many(char a, short b, int c, long d, int e, int f, int g, int h, float i, double j)
{
    return a + b + c + d + e + f + g + h + i + j;
}

struct mixed scale(struct mixed from, float by)
{
    return (struct mixed){from.weight * by, from.count + 1};
}

struct large fill(long start, point_t step)
{
    return (struct large){{start, start + step.x, start + step.y}};
}

long total(struct large from, long double more)
{
    return from.cells[0] + from.cells[1] + from.cells[2] + (long)more;
}

long double halve(long double number)
{
    return number / 2;
}

struct mixed sample = {1.5, 2};

__attribute__((noinline)) int inner(int count, const char *label)
{
    static int calls = 10;
    int hidden = count * 2;
    errno = ERANGE;
    calls++;
    printf("%s %d %d\n", label, count, hidden); /* in inner */
    return hidden + calls;
}

int main(void)
{
    int outer = 5;
    per_thread++;
    inner(outer + 1, "label"); /* in main */
    printf("outer %d delta %d ready %d name %s greeting %.3s\n", outer, first.delta, first.ready,
           first.name, greeting);
    return hidden - 17;
}
