// Names whose meaning follows from C++'s rules of lookup. The program is the judge; see expect.h.
#include "expect.h"

#include <typeinfo>

#define CALLABLE __attribute__((used, noinline))
#define KEPT __attribute__((used))

struct Tally {
    int count = 1;
    static const int limit = 9;
    static int total;
    enum { SEVEN = 7 };
    typedef short Number;
};
KEPT int Tally::total = 40;
struct Reads : Tally {
};
struct Writes : Tally {
};
struct Disk : Reads, Writes {
    union {
        int whole = 0x0102;
        char low;
    };
};

struct Root {
    int level = 1, only = 11;
    virtual ~Root()
    {
    }
    CALLABLE virtual int id() const
    {
        return 1;
    }
};
struct Left : virtual Root {
    int level = 2;
    CALLABLE int id() const override
    {
        return 2;
    }
};
struct Right : virtual Root {
    int right = 3;
    CALLABLE virtual int side(int by)
    {
        return right + by;
    }
    CALLABLE int plain()
    {
        return right;
    }
};
struct Both : Right, Left {
    int own = 4;
    CALLABLE int side(int by) override
    {
        return own + by;
    }
};
struct Other : Root {
};

KEPT Disk disk;
KEPT Tally::Number number;
KEPT Both both;
KEPT Other other;
KEPT Root *root = &both, *stranger = &other;
KEPT Left *left = &both;
KEPT int Tally::*field = &Tally::count;
KEPT int Both::*nothing = nullptr;
KEPT int (Right::*method)(int) = &Right::side;
KEPT int (Both::*inherited)() const = &Left::id;

enum class Color { Red = 1, Green = 2 };
enum Plain { LOW = 1, HIGH = 5 };
KEPT Color color = Color::Green;
KEPT Plain plain = HIGH;

namespace outer
{
KEPT int depth = 1, twin = 10;
inline namespace current
{
KEPT int version = 3;
}
namespace
{
KEPT int secret = 4;
}
namespace inner
{
KEPT int depth = 2, deep = 22;
}
} // namespace outer
namespace first
{
KEPT int twin = 20, one = 1;
}
namespace second
{
using namespace first;
KEPT int two = 2;
} // namespace second
namespace first
{
using namespace second;
}
namespace third
{
using outer::inner::deep;
namespace in = outer::inner;
} // namespace third
namespace alias = third::in;
KEPT int depth = 0;

template <class Item, int Size = 3> struct Box {
    static int made;
    int size = sizeof(Item) * Size;
    CALLABLE void look()
    {
        EXPECT(Size + sizeof(Item));
        EXPECT(Box::size);
        check_here();
        KEEP(*this);
    }
};
template <class Item, int Size> KEPT int Box<Item, Size>::made = sizeof(Item) + Size;
template <Color Which> struct Paint {
    int shade = (int)Which;
};
typedef unsigned long Wide;
struct Crate : Box<Wide>, Box<const char *, 2>, Paint<Color::Red>, Paint<Color::Green> {
};
KEPT Crate crate;
KEPT Wide wide;
struct alignas(32) Aligned {
    char byte;
};
KEPT Aligned aligned;

CALLABLE int counter(int)
{
    KEPT static int calls = 5;
    return calls++;
}
CALLABLE int counter(double)
{
    KEPT static int calls = 50;
    return calls++;
}
CALLABLE int nested(int by)
{
    if (by) {
        KEPT static int hidden = 8;
        return hidden++;
    }
    return 0;
}

CALLABLE void members()
{
    disk.Reads::count = 5;
    EXPECT(disk.Reads::count);
    EXPECT(disk.Writes::count);
    EXPECT(disk.limit + disk.total + disk.SEVEN + Disk::SEVEN + sizeof(Disk::Number));
    EXPECT(disk.low + disk.whole);
    EXPECT(sizeof(Tally::count));
    EXPECT_SHOWN("disk.Reads::Tally::count", "5");
    EXPECT_REFUSED("disk.count", "ambiguous.*Reads::Tally::count or Writes::Tally::count");
    EXPECT_REFUSED("disk.Tally::count", "ambiguous base");
    EXPECT_REFUSED("(Tally *)&disk", "ambiguous base");
    EXPECT_REFUSED("Tally::count", "belongs to an object");
    EXPECT(both.level);
    EXPECT(both.Root::level + both.Right::level + both.only);
    EXPECT(both.id() + 10 * root->id() + 100 * both.Root::id());
    EXPECT(((Writes *)(Tally *)(Writes *)&disk)->count);
    EXPECT((char *)static_cast<Left *>(&both) - (char *)&both);
    EXPECT(static_cast<Both *>(left)->own + static_cast<Both &>(*left).own);
    EXPECT(left == &both);
    EXPECT(&both == root);
    EXPECT(dynamic_cast<Both *>(root)->own);
    EXPECT(dynamic_cast<Right *>(left)->right + dynamic_cast<Right &>(*root).right);
    EXPECT(dynamic_cast<Left *>(stranger) == nullptr);
    EXPECT(dynamic_cast<void *>(root) == (void *)&both);
    EXPECT(reinterpret_cast<short &>(disk.whole));
    EXPECT(const_cast<Left &>(static_cast<const Left &>(both)).level);
    EXPECT_REFUSED("dynamic_cast<Left &>(other)", "not part of");
    EXPECT_REFUSED("static_cast<Right *>(left)", "dynamic_cast");
    EXPECT(typeid(*root) == typeid(Both));
    EXPECT(typeid(*stranger) != typeid(*root));
    EXPECT(typeid(wide).name()[0]);
    EXPECT(alignof(Aligned) + alignof(Both) + sizeof(decltype(wide)) + sizeof(1 < 2));
    EXPECT((Reads &)disk.*field);
    EXPECT((&both)->*&Right::right);
    EXPECT((both.*method)(10) + (both.*inherited)() + (both.*&Right::plain)());
    EXPECT(field == &Tally::count and nothing == nullptr and not nothing);
    EXPECT(method == &Right::side);
    EXPECT(sizeof(int(Right::*)(int)) + sizeof(int Tally::*));
    EXPECT_SHOWN("field", "&Tally::count");
    EXPECT_SHOWN("method", "&Right::side");
    EXPECT_SHOWN("nothing", "\\(nil\\)");
    EXPECT_SHOWN("&Right::plain", "0x\\w+ <Right::plain>");
    EXPECT_REFUSED("both.*nothing", "null");
    EXPECT(color == Color::Green);
    EXPECT(Plain::HIGH - 10 < 0);
    EXPECT_REFUSED("Green", "not defined");
    EXPECT((6 bitand 3) + (compl 1 xor 4));
    EXPECT(L'x' + u'\u20ac' + U'\U0001f600' + sizeof(u"a\U0001f600") + L"é"[0] + sizeof(u8"é"));
    EXPECT(crate.Box<unsigned long>::size);
    EXPECT(crate.Box<long unsigned int, 3>::size + crate.Box<Wide, 0x3>::size);
    EXPECT(crate.Box<char const *, 2>::size);
    EXPECT(crate.Paint<Color::Green>::shade);
    EXPECT(Box<const char *, 2>::made + Box<Wide>::made);
    EXPECT_REFUSED("Box<const char *>::made", "not defined");
    EXPECT_SHOWN("nested::hidden", "8");
    EXPECT_SHOWN("counter(double)::calls", "50");
    EXPECT_SHOWN("'counter(int)'::calls", "5");
    EXPECT_REFUSED("counter::calls", "ambiguous");
    EXPECT_SHOWN("'lookup.cc'::outer::twin", "10");
    check_here();
}

CALLABLE void namespaces()
{
    EXPECT(outer::version + outer::current::version + outer::secret);
    EXPECT(second::one + first::two + third::deep + third::in::depth + alias::deep);
    EXPECT(depth);
    EXPECT_REFUSED("one", "not defined");
    check_here();
    using outer::inner::depth;
    using namespace second;
    namespace shorter = outer::inner;
    EXPECT(depth + 10 * ::depth);
    EXPECT(one + two + twin + shorter::deep);
    check_here();
    using namespace outer;
    EXPECT_REFUSED("twin", "ambiguous.*first::twin");
    EXPECT(version + secret);
    check_here();
}

namespace outer::inner
{
KEPT int one = 100;
CALLABLE void inside()
{
    using namespace first;
    EXPECT(depth + one + twin + two + version);
    check_here();
}
} // namespace outer::inner

struct Score {
    static inline int changed = 13;
};

struct Tank : Left {
    int volume = 31;
    CALLABLE int doubled()
    {
        return 2 * volume;
    }
    CALLABLE int fill(int by_value)
    {
        KEPT static int shared = 9;
        int by_reference = 6, depth = 77;
        auto pour = [this, by_value, &by_reference](int more) CALLABLE {
            auto inner = [this, by_value](auto extra) CALLABLE {
                EXPECT(volume + by_value + extra + shared);
                check_here();
                KEEP(extra);
                return volume + by_value;
            };
            EXPECT(volume + this->level + Root::level + doubled());
            EXPECT(by_value + by_reference + more + shared);
            EXPECT_REFUSED("depth", "not captured");
            check_here();
            KEEP(more);
            return inner(2L) + by_reference;
        };
        KEEP(depth);
        return pour(7);
    }
};

int main()
{
    Score score;
    Score::changed = 20;
    KEEP(score);
    KEEP(Score::changed);
    EXPECT(Score::changed + 100 * score.changed);
    check_here();
    KEEP(score);
    members();
    namespaces();
    outer::inner::inside();
    crate.Box<Wide>::look();
#ifndef __OPTIMIZE__ // A lambda's captures are optimized out.
    Tank().fill(5);
#endif
}
