// Calls whose function follows from C++'s rules. The program is the judge; see expect.h.
#include "expect.h"

#include <string>
#include <utility>

#define CALLABLE __attribute__((used, noinline))
#define KEPT __attribute__((used))
#define GIVES(number, ...)                                                                         \
    CALLABLE int __VA_ARGS__                                                                       \
    {                                                                                              \
        return number;                                                                             \
    }

struct Top {
    int top = 1;
    GIVES(1, hidden(int));
};
struct Middle : Top {
    GIVES(2, hidden(double));
};
struct Bottom : Middle {
};
struct Opened : Top {
    using Top::hidden;
    GIVES(3, hidden(const char *));
};
enum Plain { ONE = 1 };
enum Small : unsigned char { TINY };
enum class Flag { A = 1, B = 2 };
struct Meter {
    int length;
    CALLABLE Meter(int length) : length(length)
    {
    }
};
struct Count {
    int number = 12;
    CALLABLE operator int() const
    {
        return number;
    }
};
struct Maybe {
    bool has = true;
    CALLABLE explicit operator bool() const
    {
        return has;
    }
};
struct Pair {
    int first;
    double second;
};

GIVES(1, kind(int));
GIVES(2, kind(long));
GIVES(3, kind(long long));
GIVES(4, kind(double));
GIVES(5, kind(char));
GIVES(6, kind(bool));
GIVES(7, kind(const char *));
GIVES(8, kind(void *));
GIVES(9, kind(Top *));
GIVES(10, kind(Middle *));
GIVES(11, kind(unsigned char));
GIVES(12, kind(wchar_t));
GIVES(1, sized(unsigned long));
GIVES(2, sized(unsigned long long));
GIVES(1, bind(int &));
GIVES(2, bind(const int &));
GIVES(3, bind(int &&));
GIVES(1, base(const Top &));
GIVES(2, base(const Middle &));
GIVES(1, point(char *));
GIVES(2, point(const char *));
GIVES(1, null(int *));
GIVES(2, null(...));
GIVES(1, tie(int, double));
GIVES(2, tie(double, int));
GIVES(meter.length, measure(const Meter &meter));
GIVES(function(2.5), apply(int (*function)(double)));
GIVES(pair.first + pair.second, sum(Pair pair));
GIVES(text.size(), length(const std::string &text));
GIVES(text.size(), copied(std::string text));
GIVES((int)a + 10 * (int)b, operator|(Flag a, Flag b));
template <class T> GIVES(sizeof(T), generic(T));
GIVES(100, generic(long));

namespace geometry
{
struct Spot {
    int x;
    GIVES(1, which());
    GIVES(2, which() const);
    GIVES(3, category() &);
    GIVES(4, category() &&);
    GIVES(x + by, operator()(int by));
    GIVES(x *index, operator[](int index));
    GIVES(-x, operator-() const);
    GIVES(5, operator+(int) const);
    GIVES(6, operator++());
    GIVES(7, operator++(int));
    GIVES(by, operator+=(int by));
    GIVES(8, operator&&(bool));
    GIVES(*text, operator==(const char *text));
    friend GIVES(9, befriended(const Spot &));
};
GIVES(spot.x, column(Spot spot));
GIVES(20, operator+(const Spot &, double));
GIVES(21, operator+(int, const Spot &));
GIVES(22, operator<<(const Spot &, bool));
GIVES(23, operator<<(const Spot &, int));
GIVES(24, boxed(Spot *));
} // namespace geometry
struct Holder {
    geometry::Spot spot;
};
struct Near {
    geometry::Spot *to;
    CALLABLE geometry::Spot *operator->() const
    {
        return to;
    }
};
struct Far {
    Near near;
    CALLABLE Near operator->() const
    {
        return near;
    }
};

KEPT int alive, copies;
struct Ticket {
    int number;
    Ticket *self;
    CALLABLE explicit Ticket(int number) : number(number), self(this)
    {
        alive++;
    }
    CALLABLE Ticket(const Ticket &other) : number(other.number + 100), self(this)
    {
        alive++;
    }
    CALLABLE ~Ticket()
    {
        alive--;
    }
    GIVES(self == this ? number : -1, checked() const);
};
struct Wallet {
    int coins = 2;
    Ticket ticket{3};
};
CALLABLE Ticket issue(int number)
{
    return Ticket(number);
}
GIVES(a.checked() + b.checked(), both(const Ticket &a, const Ticket &b));
GIVES(ticket.checked(), spend(Ticket ticket));
GIVES(wallet.coins + wallet.ticket.checked(), open(Wallet wallet));

KEPT Bottom bottom;
KEPT Opened opened;
KEPT Count count;
KEPT Maybe maybe;
KEPT geometry::Spot spot{8};
KEPT extern const Holder fixed{{3}};
KEPT Far far{{&spot}};
KEPT Ticket ticket(5);
KEPT Wallet wallet;
KEPT int number = 4;
KEPT extern const int constant = 6;
KEPT short little;
KEPT Plain plain = ONE;
KEPT Small small;
KEPT Flag flag = Flag::A;
KEPT char letters[] = "abc";
KEPT std::string word = "longer than fits in place";
typedef std::string Name;
GIVES(1, named(const Name &, unsigned long *const));
GIVES(2, named(int));

int main()
{
    EXPECT(kind(1) + 10 * kind(1L) + 100 * kind(1LL));
    EXPECT(kind(little) + 10 * kind(1.5f) + 100 * kind('a') + 1000 * kind(L'a'));
    EXPECT(kind(number > 1) + 10 * kind(plain) + 100 * kind(small));
    EXPECT(kind(number ? number > 1 : !number) + 10 * kind(1L + 1LL));
    EXPECT(sized(1LL + sizeof(int)) + 10 * sized(1L + sizeof(int)));
    EXPECT(kind("text") + 10 * kind(&number) + 100 * kind(&bottom));
    EXPECT(bind(number) + 10 * bind(constant) + 100 * bind(3) + 1000 * bind(std::move(number)));
    EXPECT(bind(little) + 10 * bind(static_cast<const int &>(number)));
    EXPECT(base(bottom) + 10 * base((Top &)bottom));
    EXPECT(point(letters) + 10 * point("text"));
    EXPECT(null(0) + 10 * null(nullptr) + 100 * null(1) + 1000 * null(number - 4));
    EXPECT(tie(1, 1.0) + measure(30) + measure(Meter(4)) + Meter{5}.length + sum(Pair{1, 2.0}));
    EXPECT(apply(kind) + static_cast<int (*)(char)>(&kind)('a'));
    EXPECT(kind(count) + (count + 1) + (int)count + letters[count - 12] + int(2.5));
    EXPECT((maybe ? 1 : 2) + !maybe + (maybe && number));
    EXPECT(generic('a') + generic(1L) + generic<short>(1));
    EXPECT_REFUSED("generic(1.5)", "no instance");
    EXPECT_REFUSED("tie(1, 1)", "ambiguous.*tie\\(int, double\\)");
    EXPECT_REFUSED("base(1)", "no overload.*base\\(const Top &\\)");
    EXPECT_REFUSED("kind", "overloaded");
    EXPECT_SHOWN("kind(unsigned char)", "0x\\w+ <kind>");
    EXPECT_SHOWN("named(Name const &, unsigned long *)", "0x\\w+ <named>");
    EXPECT_SHOWN("'geometry::Spot::which() const'", "0x\\w+ <geometry::Spot::which>");
    EXPECT_SHOWN("&geometry::Spot::operator++(int)", "0x\\w+ <geometry::Spot::operator\\+\\+>");
    EXPECT(opened.hidden(1) + 10 * opened.hidden("a") + 100 * bottom.Middle::hidden(1));
#ifdef __clang__
    EXPECT_REFUSED("bottom.hidden(1)", "cannot tell");
#else
    EXPECT(bottom.hidden(1));
#endif
    EXPECT(column(spot) + boxed(&spot) + befriended(spot));
    EXPECT(spot.which() + 10 * fixed.spot.which());
    EXPECT(spot.category() + 10 * std::move(spot).category());
    EXPECT(spot(1) + spot[2] + -spot + spot.operator()(3));
    EXPECT((spot + 1) + 100 * (spot + 1.5) + 10000 * (1 + spot));
    EXPECT(++spot + 10 * spot++ + 100 * (spot += 3) + 1000 * (spot && false));
    EXPECT((spot << (number == 4)) + 100 * (spot << 1) + (spot == "a"));
    EXPECT(flag | Flag::B);
    EXPECT(far->x + far->which());
    EXPECT(both(issue(41), issue(2)) + issue(7).checked() + Ticket(9).number);
    EXPECT(spend(ticket) + spend(issue(1)));
    EXPECT(open(wallet));
    EXPECT(alive);
    EXPECT(length("four") + copied(word) + copied(letters));
    int offset = 3;
    auto add = [offset](int more) CALLABLE { return offset + more; };
    auto twice = [](auto value) CALLABLE { return value + value; };
    KEEP(add);
    KEEP(twice);
    EXPECT(add(4) + twice(5));
    check_here();
    KEEP(add);
    KEEP(twice);
    return named(1) + named(word, nullptr) - 3;
}
