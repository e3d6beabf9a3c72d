// Classes with overloaded operators, each of which the program uses.
#include <map>
#include <vector>

namespace money
{
struct Sum {
    int cents;
    bool operator<(const Sum &other) const
    {
        return cents < other.cents;
    }
    int operator[](int digit) const
    {
        return digit ? cents / 10 % 10 : cents % 10;
    }
};

struct Rate {
    int percent;
};

struct Heap {
    int size() const
    {
        return 9;
    }
};

bool operator==(const Rate &one, const Rate &other)
{
    return one.percent == other.percent;
}

int worth(const Rate &rate)
{
    return -rate.percent;
}

int worth(const Sum &sum)
{
    return sum.cents;
}

Sum operator+(const Sum &one, const Sum &other)
{
    return {one.cents + other.cents};
}
} // namespace money

struct Tip : money::Sum {
};

int main()
{
    Tip tip;
    tip.cents = 30;
    money::Heap heaps[2];
    int next = heaps[0].size() - 9;
    static int rate = 7;
    money::Sum small = {25}, large = {140};
    std::vector<money::Sum> sums = {small, large};
    std::map<int, int> squares = {{3, 9}};
    auto second = sums.begin() + 1;
    auto entry = squares.begin();
    auto taxed = [](int cents) {
        return cents * rate; // in lambda
    };
    int total = (small < large) + (small + large)[1] + entry->first + (*entry).second;
    return taxed(total + second->cents) > 0 ? 0 : 1; // in main
}
