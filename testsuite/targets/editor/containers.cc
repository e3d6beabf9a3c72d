#include <forward_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct base {
    int shared = 1, only_base = 2;
};

struct derived : base {
    int shared = 3;
    int get() const
    {
        return shared;
    }
};

template <class Error> static void fail(Error error)
{
    try {
        throw error; // THROWS
    } catch (...) {
    }
}

int main()
{
    std::map<std::string, int> ages = {{"ada", 36}, {"bob", 41}};
    std::multimap<int, int> repeats = {{0, 10}, {1, 11}, {1, 12}};
    std::map<std::pair<int, int>, int, std::less<>> pairs = {{{1, 2}, 3}};
    std::vector<int> squares(1000000);
    std::forward_list<int> chain(3000, 7);
    auto owned = std::make_unique<derived>();
    derived object;
    std::string text = "some text";
    int list = 5;
    for (int i = 0; i < 1000; i++)
        squares[i] = i * i;
    fail(list + object.get()); // READY
    fail(std::runtime_error("broken"));
}
