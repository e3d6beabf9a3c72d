// Objects of the standard library, and what cdbx must say about them; see expect.h.
#include <any>
#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <complex>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <stack>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <valarray>
#include <variant>
#include <vector>
#include <version>
#ifdef __cpp_lib_expected
#include <expected>
#endif
#ifdef __cpp_lib_flat_map
#include <flat_map>
#include <flat_set>
#endif
#ifdef __cpp_lib_memory_resource
#include <memory_resource>
#endif

#include "expect.h"

// Takes the whole value as plain text, in which `@` is an address.
#define SHOWN(expression, text) printf("exact %s => %s\n", #expression, text)
#define REFUSED(expression, pattern) EXPECT_REFUSED(#expression, pattern)
#define APART __attribute__((noinline))

template <typename... Objects> static inline void keep(Objects &...objects)
{
    for (const void *address : {static_cast<const void *>(&objects)...})
        __asm__ volatile("" : : "r"(address) : "memory");
}

// Each part runs the next before it ends, so that at the last check all objects exist.
static void next_part();

struct Point {
    int x, y;
};

struct alignas(32) Wide {
    int number;
};

template <typename Item> struct Counting {
    using value_type = Item;
    long tag = 77;
    Counting() = default;
    template <typename Other> Counting(const Counting<Other> &)
    {
    }
    Item *allocate(size_t count)
    {
        return std::allocator<Item>().allocate(count);
    }
    void deallocate(Item *items, size_t count)
    {
        std::allocator<Item>().deallocate(items, count);
    }
    bool operator==(const Counting &) const = default;
};

struct Row : std::vector<int> {
    int id = 4;
};

APART static void strings()
{
    std::string none, name = "Rex", other = "Rey", title = "a title too long to be stored in place";
    std::wstring wide = L"wide";
    std::u16string half = u"sixteen bits for each character";
    std::u32string full = U"32";
    std::u8string eight = u8"8";
    std::string_view part = std::string_view(title).substr(2, 5);
    std::basic_string<char, std::char_traits<char>, Counting<char>> counted = "counted";
    std::filesystem::path path = "/tmp/a.txt";
    const char *plain = "Rex";
    keep(none, name, other, title, wide, half, full, eight, part, counted, path, plain);
    SHOWN(none, "\"\"");
    SHOWN(title, "\"a title too long to be stored in place\"");
    SHOWN(wide, "L\"wide\"");
    SHOWN(half, "u\"sixteen bits for each character\"");
    SHOWN(full, "L\"32\"");
    SHOWN(eight, "\"8\"");
    SHOWN(part, "\"title\"");
    SHOWN(counted, "\"counted\"");
    SHOWN(path, "\"/tmp/a.txt\"");
    SHOWN(name.c_str(), "@ \"Rex\"");
    EXPECT(name.size() + title.length() + half.size() + part.size() + none.empty());
    EXPECT(name.capacity() * 100 + title.capacity());
    EXPECT(name.at(1) + title.back() + wide.front() + part[4] + *name.data());
    EXPECT((name == "Rex") + 2 * ("Re" == name) + 4 * (part != "title") + 8 * (name < "S"));
    EXPECT((name == other) + 2 * (name < other) + 4 * (name == plain) + 8 * (title >= name));
    EXPECT(title.find("long") + 100 * part.find('l'));
    EXPECT(name.find("z") == std::string::npos);
    using std::string;
    EXPECT(name.find("z") == string::npos);
    EXPECT(title.starts_with("a t") + 2 * title.ends_with("lace") + 4 * name.ends_with(other));
    EXPECT((path == "/tmp/a.txt") + path.native().size() + path.empty());
    SHOWN(wide == "wide", "1");
    REFUSED(name.at(3), "outside the 3 elements");
    REFUSED(none.front(), "empty");
    check_here();
    next_part();
    keep(none, name, other, title, wide, half, full, eight, part, counted, path, plain);
}

APART static void sequences()
{
    std::vector<int> ages = {3, 5, 8};
    std::vector<int, Counting<int>> counted = {1, 2};
    std::vector<bool> flags(70);
    flags[65] = true;
    std::array<short, 2> two = {6, 7};
    std::array<int, 0> zero;
    std::span<int> tail = std::span(ages).subspan(1);
    std::span<short, 2> fixed = two;
    std::initializer_list<int> listed = {9, 8};
    std::valarray<int> values = {4, 2};
    std::deque<int> line;
    for (int i = 3000; i-- > 0;)
        line.push_front(i);
    std::list<int> chain = {1, 2, 3};
    std::list<Wide> aligned = {{5}};
    std::forward_list<int> forward = {7, 6}, endless(3000, 1);
    std::stack<int> pile(std::deque<int>{1, 2});
    std::queue<int, std::list<int>> waiting(chain);
    std::priority_queue<int> heap(ages.begin(), ages.end());
    std::bitset<70> bits(5);
    bits[69] = true;
    std::bitset<4> nibble(5);
    Row row;
    row.push_back(6);
    auto second = ages.begin() + 1;
    auto last = ages.rbegin();
    auto far = line.begin() + 2000;
    auto before = std::make_reverse_iterator(line.end() - 1024);
    auto link = ++chain.cbegin();
    auto back = chain.rbegin();
    auto start = forward.begin();
    auto bit = flags.begin() + 65;
    auto moved = std::make_move_iterator(ages.begin());
#define ALL                                                                                        \
    ages, counted, flags, two, zero, tail, fixed, listed, values, line, chain, aligned, forward,   \
        endless, pile, waiting, heap, bits, nibble, row, second, last, far, before, link, back,    \
        start, bit, moved
    keep(ALL);
    SHOWN(ages, "(3, 5, 8)");
    SHOWN(counted, "(1, 2)");
    SHOWN(flags, "(false <repeats 65 times>, true, false, false, false, false)");
    SHOWN(two, "(6, 7)");
    SHOWN(zero, "()");
    SHOWN(tail, "(5, 8)");
    SHOWN(fixed, "(6, 7)");
    SHOWN(listed, "(9, 8)");
    SHOWN(values, "(4, 2)");
    SHOWN(line[1022..1025], "(1022, 1023, 1024, 1025)");
    SHOWN(chain, "(1, 2, 3)");
    SHOWN(aligned, "( [0] = { number = 5 } )");
    SHOWN(forward, "(7, 6)");
    SHOWN(endless, "(1 <repeats 201 times>, ... more)");
    SHOWN(pile, "(1, 2)");
    SHOWN(waiting, "(1, 2, 3)");
    SHOWN(nibble, "0b0101");
    EXPECT_SHOWN("row", "{ <std::.*> = \\(6\\) id = 4 }");
    EXPECT_SHOWN("link", "0x[0-9a-f]+");
    EXPECT(ages.at(1) + ages.front() * 10 + ages.back() * 100 + ages.data()[2] + ages.capacity());
    EXPECT(flags.size() + flags.at(65) + flags.back() + zero.size() + std::get<1>(two));
    EXPECT(tail.back() + fixed[1] + values[1] + listed.size() + tail.size_bytes());
    EXPECT(line.size() + line.at(2999) + line.front() + line.back() + line[1500]);
    EXPECT(chain.front() + 10 * chain.back() + 100 * forward.front() + forward.empty());
    EXPECT(pile.top() + 10 * waiting.front() + 100 * waiting.back() + 1000 * heap.top());
    EXPECT(bits.count() + 10 * bits.test(69) + 100 * bits[1] + bits.size() * nibble.to_ulong());
    EXPECT(bits.any() + 2 * bits.all() + 4 * nibble.none());
    EXPECT(row.size() + row[0] + row.back());
    EXPECT(*second + 10 * *last + 100 * *link + 1000 * *back + 10000 * *start + *bit + *moved);
    EXPECT(*far * 10000 + *before);
    EXPECT((second != ages.end()) + 2 * (link == chain.end()) + 4 * (start == forward.begin()));
    EXPECT(*ages.begin() + *chain.begin());
    REFUSED(ages.at(-1), "outside the 3 elements");
    REFUSED(two[2], "outside the 2 elements");
    REFUSED(line[3000], "outside the 3000 elements");
    REFUSED(bits.to_ulong(), "do not fit");
    check_here();
    next_part();
    keep(ALL);
#undef ALL
}

struct ByLastDigit {
    bool operator()(int one, int other) const
    {
        return one % 10 < other % 10;
    }
};

APART static void associations()
{
    std::set<char> letters = {'c', 'a', 'b'};
    std::multiset<int> repeated = {2, 1, 2, 2, 3};
    std::map<std::string, std::vector<int>> legs = {{"hen", {1, 2}}, {"cow", {4}}};
    std::multimap<int, int> pairs = {{1, 2}, {1, 3}};
    std::unordered_map<int, long double> halves = {{1, 0.5}};
    std::unordered_set<int> one = {4};
    std::unordered_multiset<int> twice = {4, 4};
    std::set<int, ByLastDigit> digits = {11};
    std::set<int, std::greater<>, Counting<int>> falling = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    auto hen = legs.find("hen");
    auto end = legs.end();
    auto half = halves.cbegin();
    auto lowest = falling.rbegin();
    auto inner = std::next(falling.rbegin(), 5);
    auto beyond = falling.rend();
#define ALL                                                                                        \
    letters, repeated, legs, pairs, halves, one, twice, digits, falling, hen, end, half, lowest,   \
        inner, beyond
    keep(ALL);
    SHOWN(letters, "\"abc\"");
    SHOWN(repeated, "(1, 2, 2, 2, 3)");
    SHOWN(legs,
          "( [0] = { first = \"cow\" second = (4) } [1] = { first = \"hen\" second = (1, 2) } )");
    SHOWN(halves, "( [0] = { first = 1 second = 0.5 } )");
    SHOWN(twice, "(4, 4)");
    EXPECT(falling.count(2.5) + 10 * falling.count(2.0));
    SHOWN(falling, "(9, 8, 7, 6, 5, 4, 3, 2, 1)");
    SHOWN(hen, "@ -> { first = \"hen\" second = (1, 2) }");
    SHOWN(lowest, "@ -> 1");
    SHOWN(end, "end");
    SHOWN(beyond, "end");
    EXPECT(legs.at("hen").back() + legs["cow"][0] * 10 + legs.size() * 100);
    EXPECT(repeated.count(2) + 10 * pairs.count(1) + 100 * twice.count(4) + 1000 * one.count(5));
    EXPECT(legs.contains("cow") + 2 * legs.contains("pig") + 4 * letters.contains('b'));
    EXPECT(hen->second.size() + 10 * (*half).first + 100 * *inner);
    EXPECT((hen == end) + 2 * (legs.find("pig") == legs.end()) + 4 * (hen != legs.begin()));
    EXPECT(legs.find("cow")->second.front() + (halves.find(2) == halves.end()));
    REFUSED(legs.at("pig"), "no such key");
    REFUSED(*end, "at the end");
    // Only the program's own comparison knows that this is 1.
    REFUSED(digits.count(21), "live process|no callable copy|no method");
#ifdef __cpp_lib_flat_map
    std::flat_map<int, char> flat = {{2, 'b'}, {1, 'a'}};
    std::flat_set<int> level = {5, 4};
    keep(flat, level);
    SHOWN(level, "(4, 5)");
    EXPECT(flat.at(2) + flat.size() + level.contains(4));
#endif
#ifdef __cpp_lib_memory_resource
    std::pmr::list<std::pmr::vector<int>> pooled = {{1, 2}};
    keep(pooled);
    SHOWN(pooled, "( [0] = (1, 2) )");
#if !defined(_GLIBCXX_USE_CXX11_ABI) || _GLIBCXX_USE_CXX11_ABI
    std::pmr::string word = "pooled";
    keep(word);
    SHOWN(word, "\"pooled\"");
#endif
#endif
    check_here();
    next_part();
    keep(ALL);
#undef ALL
}

struct Closer {
    int code = 9;
    void operator()(Point *point) const
    {
        delete point;
    }
};

struct Adder {
    long amounts[3];
    int operator()(int number) const
    {
        return number + static_cast<int>(amounts[0]);
    }
};

APART static int doubled(int number)
{
    return 2 * number;
}

struct Nothing {
};

APART static void holders()
{
    std::unique_ptr<Point, Closer> owned(new Point{1, 2});
    std::unique_ptr<int[]> several(new int[2]{3, 4});
    std::unique_ptr<int> null;
    std::shared_ptr<Point> shared = std::make_shared<Point>(Point{5, 6}), copy = shared;
    std::weak_ptr<Point> weak = shared, gone = std::make_shared<Point>(), never;
    int number = 7;
    std::reference_wrapper<int> referred = number;
    std::atomic<int> visits = 4;
    std::atomic<bool> ready = true;
    std::atomic<Point *> current = shared.get();
    std::optional<int> five = 5, none;
    std::optional<std::string> word = "word";
    std::optional<Point> corner = Point{8, 9};
    std::variant<int, std::string, double> text = "text", real = 2.5;
    std::variant<std::monostate, int> unset;
    std::any small = 3, large = std::string("any"), blank;
    std::tuple<int, Nothing, std::string, int &> tuple = {1, {}, "two", number};
    std::tuple<> unit;
    std::pair<int, char> pair = {1, 'x'};
    std::complex<double> root(1, -2);
    std::function<int(int)> pointer = doubled, object = Adder{{1, 2, 3}}, unbound;
    std::function<int(int)> lambda = [number](int other) { return number + other; };
#define ALL                                                                                        \
    owned, several, null, shared, copy, weak, gone, never, number, referred, visits, ready,        \
        current, five, none, word, corner, text, real, unset, small, large, blank, tuple, unit,    \
        pair, root, pointer, object, unbound, lambda
    keep(ALL);
    SHOWN(owned, "@");
    SHOWN(null, "(nil)");
    SHOWN(shared, "@");
    SHOWN(weak, "@ <use count 2, weak count 1>");
    SHOWN(gone, "expired <use count 0, weak count 1>");
    SHOWN(never, "(nil)");
    SHOWN(referred, "7");
    SHOWN(ready, "true");
    SHOWN(five, "5");
    SHOWN(none, "nullopt");
    SHOWN(corner, "{ x = 8 y = 9 }");
    SHOWN(text, "\"text\" <index 1>");
    SHOWN(real, "2.5 <index 2>");
    SHOWN(unset, "monostate <index 0>");
    SHOWN(small, "(int) 3");
    SHOWN(large, "(std::string) \"any\"");
    SHOWN(blank, "empty");
    SHOWN(tuple, "{ [0] = 1 [1] = {} [2] = \"two\" [3] = 7 }");
    SHOWN(unit, "{}");
    SHOWN(pair, "{ first = 1 second = 'x' }");
    SHOWN(root, "1.0 + -2.0i");
    SHOWN(pointer, "@ <doubled>");
    SHOWN(object, "(Adder) { amounts = (1, 2, 3) }");
    SHOWN(unbound, "empty");
    EXPECT_SHOWN("lambda", "lambda at library.cc:[0-9]+ { _*number = 7 }");
    EXPECT(owned->y + owned.get()->x + owned.get_deleter().code + several[1] + (*shared).x);
    EXPECT(shared.use_count() + 10 * weak.use_count() + 100 * gone.expired() + weak.lock()->y);
    EXPECT(!null + 2 * (shared == copy) + 4 * (null == nullptr) + 8 * (owned ? 1 : 0));
    EXPECT(referred.get() + referred + visits.load() + visits + current.load()->y);
    EXPECT(five.value() + *five + none.value_or(3) + corner->y + word->size() + five.has_value());
    EXPECT(!none + 2 * (five == 5) + 4 * (none == 0) + 8 * (none < five) + 16 * (bool)none);
    EXPECT((word == "word") + 2 * (none == std::nullopt) + 4 * (five && !none));
    EXPECT(text.index() + std::get<1>(text).size() + (int)std::get<double>(real));
    EXPECT(std::holds_alternative<int>(text) + 2 * !std::get_if<int>(&real) +
           (int)*std::get_if<2>(&real));
    EXPECT(std::any_cast<int>(small) + small.has_value() + 10 * blank.has_value());
    EXPECT(std::get<0>(tuple) + std::get<2>(tuple).size() + std::get<3>(tuple) +
           std::get<char>(pair));
    EXPECT((int)(root.real() + 10 * root.imag()));
    EXPECT(!unbound + 2 * (bool)lambda + 4 * (pointer == nullptr));
    REFUSED(none.value(), "no value");
    REFUSED(*none, "no value");
    REFUSED(std::get<0>(text), "does not hold");
    REFUSED(std::get<4>(tuple), "outside the 4 types");
    REFUSED(std::any_cast<double>(small), "holds int");
#ifdef __cpp_lib_expected
    std::expected<int, std::string> good = 6, bad = std::unexpected("no");
    std::expected<void, int> done;
    keep(good, bad, done);
    SHOWN(good, "6");
    SHOWN(bad, "unexpected(\"no\")");
    SHOWN(done, "(void)");
    EXPECT(good.value() + *good + bad.error().size() + !bad + done.has_value());
    REFUSED(bad.value(), "holds an error");
#endif
    check_here();
    next_part();
    keep(ALL);
#undef ALL
}

APART static void times()
{
    using namespace std::chrono;
    milliseconds brief(1500);
    hours lengthy(2);
    duration<double> real(0.25);
    duration<int, std::ratio<1, 30>> frames(3);
    year_month_day date = 2024y / February / 29;
    sys_days midnight = date;
    sys_time<milliseconds> moment = midnight + 13h + 5ms, early(-1ms);
    steady_clock::time_point steady(9ns);
    file_time<seconds> written = file_clock::from_sys(sys_seconds(midnight));
    year_month_weekday second = 2024y / May / Sunday[2];
    month_day_last closing = March / last;
    hh_mm_ss<milliseconds> split(-(1h + 2min + 3s + 40ms));
#define ALL                                                                                        \
    brief, lengthy, real, frames, date, midnight, moment, early, steady, written, second, closing, \
        split
    keep(ALL);
    SHOWN(brief, "1500ms");
    SHOWN(lengthy, "2h");
    SHOWN(real, "0.25s");
    SHOWN(frames, "3[1/30]s");
    SHOWN(date, "2024-02-29");
    SHOWN(date.month(), "February");
    SHOWN(midnight, "2024-02-29");
    SHOWN(moment, "2024-02-29 13:00:00.005 UTC");
    SHOWN(early, "1969-12-31 23:59:59.999 UTC");
    SHOWN(steady, "9ns since the epoch of steady_clock");
    SHOWN(written, "2024-02-29 00:00:00 UTC");
    SHOWN(second, "2024/May/Sunday[2]");
    SHOWN(closing, "March/last");
    SHOWN(split, "-01:02:03.040");
    EXPECT(brief.count() + moment.time_since_epoch().count() + (int)date.year());
    EXPECT((brief < lengthy) + 2 * (moment <= midnight));
    check_here();
    next_part();
    keep(ALL);
#undef ALL
}

template <typename Class> static Class *unconstructed(const Class &)
{
    alignas(Class) static unsigned char bytes[sizeof(Class)];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = static_cast<unsigned char>(0xa5 + 22 * i);
    return reinterpret_cast<Class *>(bytes);
}

APART static void damage()
{
    auto *text = unconstructed(std::string());
    auto *vector = unconstructed(std::vector<int>());
    auto *bits = unconstructed(std::vector<bool>());
    auto *deque = unconstructed(std::deque<int>());
    auto *list = unconstructed(std::list<int>());
    auto *forward = unconstructed(std::forward_list<int>());
    auto *tree = unconstructed(std::multiset<int>());
    auto *hash = unconstructed(std::unordered_set<int>());
    auto *optional = unconstructed(std::optional<int>());
    auto *variant = unconstructed(std::variant<std::monostate, int>());
    auto *any = unconstructed(std::any());
    auto *function = unconstructed(std::function<int(int)>());
    auto *weak = unconstructed(std::weak_ptr<Point>());
#define ALL                                                                                        \
    text, vector, bits, deque, list, forward, tree, hash, optional, variant, any, function, weak
    keep(ALL);
    for (const char *name : {"text", "vector", "bits", "deque", "list", "forward", "tree", "hash",
                             "optional", "variant", "any", "function", "weak"})
        printf("exact *%s => <not constructed, or damaged>\n", name);
    REFUSED(vector->size(), "not constructed");
    REFUSED((*deque)[0], "not constructed");
    REFUSED(*text == "a", "not constructed");
    check_here();
    keep(ALL);
#undef ALL
}

static void next_part()
{
    static void (*const parts[])() = {strings, sequences, associations, holders, times, damage};
    static volatile size_t next;
    size_t index = next;
    next = index + 1;
    parts[index]();
}

int main()
{
    next_part();
}
