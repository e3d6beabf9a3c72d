// Calls that leave arguments out. The program is the judge; see expect.h.
#include "expect.h"

#include <string>

#define CALLABLE __attribute__((used, noinline))
#define KEPT __attribute__((used))
#define HIDDEN_IN_A_MACRO 4

KEPT int step = 1;

CALLABLE int pick(int)
{
    return 1;
}

CALLABLE int pick(double, int result = 2)
{
    return result;
}

// The debug information points to the definition, which does not repeat the default.
int declared_before(double, int = 3);

CALLABLE int declared_before(int)
{
    return 1;
}

CALLABLE int declared_before(double, int result)
{
    return result;
}

CALLABLE int from_macro(int result = HIDDEN_IN_A_MACRO)
{
    return result;
}

template <class A, class B> struct Both {
    A a;
    B b;
};

namespace shop
{
KEPT int step = 10;
enum class Size { SMALL = 1, LARGE = 5 };

struct Price {
    int cents;
    CALLABLE Price(int whole = 9, int part = 50) : cents(whole * 100 + part)
    {
    }
};

struct Order {
    enum Kind { PLAIN = 2, RUSH = 7 };
    int count = 3;

    CALLABLE int amount() const
    {
        return count;
    }
    CALLABLE int amount(int) // no default: a = b
    {
        return -1;
    }
    CALLABLE int total() const
    {
        return -1;
    }
    CALLABLE int total(int by = step)
    {
        return count * by;
    }
    CALLABLE int mixed(Kind kind = RUSH, /* a comment, with = ) */
                       Size size = Size::LARGE, char mark = ',', const char *text = "a,b)//",
                       bool is_less = 1 < 2, Both<int, long> *none = nullptr, long zero = {});
    CALLABLE int operator()(Price price = Price(), const std::string &name = "four")
    {
        return price.cents + name.size();
    }
    CALLABLE int scaled(const char *text, int by = 2);
    CALLABLE int scaled(long, int = 3);
    CALLABLE virtual int level(int number = 1)
    {
        return number;
    }
};

int Order::mixed(Kind kind, Size size, char mark, const char *text, bool is_less,
                 Both<int, long> *none, long zero)
{
    return kind + 10 * (int)size + 100 * mark + text[3] + is_less + !none + zero;
}

int Order::scaled(const char *, int by)
{
    return by;
}

int Order::scaled(long number, int by)
{
    return number * by;
}

struct Bulk : Order {
    CALLABLE int level(int number = 2) override
    {
        return 10 * number;
    }
};
} // namespace shop

CALLABLE int cost(shop::Price price)
{
    return price.cents;
}

CALLABLE int cost(...)
{
    return -1;
}

KEPT shop::Bulk bulk;
KEPT shop::Order *order = &bulk;
KEPT std::string word = "abc";

int main()
{
    int step = 1000;
    KEEP(step);
    EXPECT(pick(1) + 10 * pick(1.5) + 100 * pick(1.5, 3));
    EXPECT(declared_before(1) + 10 * declared_before(1.5, 4));
    EXPECT_REFUSED("declared_before(1.5)", "cannot tell whether declared_before\\(double, int\\)");
    EXPECT_REFUSED("from_macro()", "give argument 1, since its default `HIDDEN_IN_A_MACRO`");
    EXPECT(order->amount());
    EXPECT(order->total());
    EXPECT(order->mixed());
    EXPECT(order->mixed(shop::Order::PLAIN));
    EXPECT(order->scaled("a") + 10 * order->scaled(5L));
    EXPECT(bulk());
    EXPECT(bulk(2));
    EXPECT(order->level() + 100 * bulk.level());
    EXPECT(cost(3));
    EXPECT(shop::Price().cents + shop::Price(1).cents);
    EXPECT_REFUSED("order->level(1, 2)", "takes 1 argument, not 2$");
    EXPECT_REFUSED("order->mixed(word)", "argument 1 of mixed");
    check_here();
    KEEP(step);
}
