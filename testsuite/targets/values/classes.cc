// Objects with known contents.
#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace zoo
{
int population = 12;

struct Tagged {
    int tag = 1;
};

struct Animal : virtual Tagged {
    static const int eyes = 2;
    static int born;
    int legs = 4;
    virtual ~Animal() = default;
    virtual int noise() const
    {
        return 0;
    }
};

int Animal::born = 30;

struct Pet {
    double price = 9.5;
};

struct Dog : Pet, Animal {
    int tricks = 3;
    int noise() const override
    {
        return 100 + tricks;
    }
    int learn(const int &more, Pet &pal)
    {
        tricks += more;
        return tricks + static_cast<int>(pal.price); // in learn
    }
};

template <typename Item> struct Cage {
    Item item;
};

int weigh(int grams)
{
    return grams;
}
int weigh(double kilograms)
{
    return static_cast<int>(kilograms * 1000);
}
} // namespace zoo

using Table = std::map<std::string, int>;
using Queue = std::list<std::string>;
using Line = std::deque<long>;

std::string title()
{
    return "a title too long to be stored in place";
}

int main()
{
    zoo::Dog dog;
    zoo::Animal *animal = &dog;
    zoo::Cage<long> cage = {8};
    std::string name = "Rex", kind = "spider";
    std::vector<int> ages = {3, 5, 8};
    std::unique_ptr<zoo::Pet> pet(new zoo::Pet);
    std::set<int> odd = {9, 1, 7, 3, 5, 11, 13};
    Table legs = {{"hen", 2}};
    std::unordered_map<int, long double> halves = {{1, 0.5}};
    Queue queue = {"a", "b"}, none;
    Line line(200, 7);
    line.push_front(1);
    line.push_back(2);
    std::map<int, Table> farms = {{-1, {}}, {3, {{"cow", 4}, {"hen", 2}, {"spider", 8}}}, {5, {}}};
    std::vector<bool> flags = {true, false, true};
    std::atomic<int> visits(4);
    auto hen = legs.begin();
    auto half = halves.cbegin();
    auto last = --queue.end();
    dog.learn(2, *pet);
    return animal->noise() + cage.item + ages[0] + name.empty() > 0 ? 0 : 1; // in main
}
