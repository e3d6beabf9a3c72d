// Classes for the views of own_types.natvis, and what cdbx must say about them; see expect.h.
#include <array>

#include "expect.h"

#define SHOWN(expression, text) printf("exact %s => %s\n", #expression, text)
#define REFUSED(expression, pattern) EXPECT_REFUSED(#expression, pattern)

namespace shop
{
inline namespace v2
{
enum class Kind { plain, fancy };

struct Point {
    int x, y;
};

struct Mark : Point {
    Kind kind;
};

struct Sealed {
    int code;
};

struct Unsealed : Sealed {
};

template <typename Item, unsigned long Room> struct Small {
    alignas(Item) unsigned char bytes[Room * sizeof(Item)];
    int used;
};

template <typename Item> struct Box {
    Item item;
};

template <typename Item> struct Crate {
    Item item;
};

struct Word {
    const char *letters;
    int length;
};

struct Formats {
    unsigned flags;
    float ratio;
    const char *name;
    const wchar_t *wide;
    short *numbers;
    Point *where;
};

struct Grid {
    int cells[6], extent[2];
};

struct Ring {
    int cells[4], head, count;
};

struct Link {
    Link *next;
    int number;
};

struct Chain {
    Link *first;
};

struct Branch {
    Branch *left, *right;
    char key;
    int number;
};

struct Tree {
    Branch *root;
    int count;
};

struct Table {
    Link *buckets[4];
};

struct Handle {
    Ring *ring;
};

struct Shape {
    virtual ~Shape();
};

Shape::~Shape() = default;

struct Square : Shape {
    int side = 3;
};
} // namespace v2
} // namespace shop

struct Plain {
    int number;
};

int calls;

int touch()
{
    return ++calls;
}

using namespace shop;

Point point = {1, 2};
Mark mark = {{3, 4}, Kind::fancy};
Unsealed unsealed = {{5}};
Small<short, 4> small = {{7, 0, 8, 0}, 2}, none = {};
Box<long> box = {9};
Box<bool> flag = {true};
Box<Point *> pointing = {&point};
Crate<Point> crate = {{5, 6}};
Word word = {"hello, world", 5};
short numbers[] = {1, 2, 3};
Formats formats = {0xbeef, 0.5F, "name", L"wide", numbers, &point};
Grid grid = {{1, 2, 3, 4, 5, 6}, {2, 3}};
Ring ring = {{30, 0, 10, 20}, 2, 3};
Link third = {nullptr, 3}, second = {&third, 2}, first = {&second, 1}, lone = {nullptr, 8};
Link knot = {&knot, 2}, lead = {&knot, 1}, wild = {reinterpret_cast<Link *>(8), 1};
Chain chain = {&first}, circle = {&knot}, tangled = {&lead}, broken = {&wild};
Branch low = {nullptr, nullptr, 'a', 1}, high = {nullptr, nullptr, 'c', 3},
       top = {&low, &high, 'b', 2};
Tree tree = {&top, 3};
Table table = {{nullptr, &second, nullptr, &lone}};
Handle handle = {&ring};
Square square;
Shape *shape = &square;
std::array<Point, 2> corners = {{{0, 0}, {1, 1}}};
std::array<char, 2> initials = {'a', 'b'};
Plain plain = {6};

int main()
{
    SHOWN(point, "(1, 2)");
    SHOWN(point.y, "2");
    SHOWN(mark, "fancy at (3, 4)");
    EXPECT_SHOWN("unsealed", "{ <shop::v2::Sealed> = sealed }");
    SHOWN(small, "{2 of 4} { [bytes] = 4 [0] = 7 [1] = 8 }");
    SHOWN(none, "empty { [bytes] = 0 }");
    SHOWN(box, "a long 9");
    SHOWN(flag, "holds true");
    SHOWN(pointing, "points to (1, 2)");
    SHOWN(crate, "holds (5, 6)");
    SHOWN(word, "\"hello\"");
    SHOWN(formats,
          "0x0000beef 0000BEEF 0137357 5.000000e-01 \"name\" name L\"wide\" (1, 2) (1, 2) 1/2 "
          "{x = 1, y = 2}");
    SHOWN(grid, "( [1,1] = 1 [1,2] = 3 [1,3] = 5 [2,1] = 2 [2,2] = 4 [2,3] = 6 )");
    SHOWN(ring, "(10, 20, 30)");
    SHOWN(chain, "(1, 2, 3)");
    SHOWN(circle, "(2)");
    EXPECT_SHOWN("tangled", "\\(1, 2, ... more <.*natvis:[0-9]+: the links form a cycle>\\)");
    EXPECT_SHOWN("broken", "\\(1, ... more <.*natvis:[0-9]+: cannot access address 0x8>\\)");
    SHOWN(tree, "( ['a'] = 1 ['b'] = 2 ['c'] = 3 )");
    SHOWN(table, "( [even in 1] = 2 [three] = 3 [even in 3] = 8 )");
    SHOWN(handle, "{ [state] = 3 queued { head = 2 } [0] = 10 [1] = 20 [2] = 30 }");
    SHOWN(*shape, "area 9");
    SHOWN(corners, "( [0] = (0, 0) [1] = (1, 1) )");
    SHOWN(initials, "2 initials");
    SHOWN(small[1] + ring[2] + initials.size() + ring.slot(1), "43");
    SHOWN(word == "hello", "1");
    REFUSED(small[2], "outside the 2 elements");
    check_here();
    return touch() - 1;
}
