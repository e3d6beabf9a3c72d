// Conditions on C++ objects, and exceptions that pass through every kind of function.
#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Tag {
    long tag = 1;
};

struct Base {
    virtual ~Base() = default;
    int level = 0;
};

struct Account : Tag, Base {
    std::string name;
    std::unique_ptr<Tag> owner = std::make_unique<Tag>();
    std::shared_ptr<Base> parent = std::make_shared<Base>();
    std::atomic<int> uses{0};

    __attribute__((noinline, used)) void visit(const std::string &note, int &depth)
    {
        depth += level + int(note.size());
    }
};

auto volatile visitor = &Account::visit;
static int destroyed;

struct Guard {
    __attribute__((noinline)) ~Guard()
    {
        destroyed++;
    }
};

__attribute__((noinline)) static int descend(int depth, std::vector<std::string> &trail)
{
    Guard guard;
    trail.push_back(std::to_string(depth) + " is a text too long to be stored in place");
    if (depth == 0)
        throw std::runtime_error(trail.front());
    try {
        return descend(depth - 1, trail) + 1;
    } catch (const std::runtime_error &) {
        if (depth % 3)
            throw;
        return int(trail.at(depth == 6 ? 100 : 0).size());
    }
}

int main()
{
    std::map<std::string, int> results;
    int depth = 0;
    for (int round = 0; round < 12; round++) {
        Account account;
        account.level = account.parent->level = account.uses = round;
        account.owner->tag = round % 4;
        account.name = round % 3 ? "short" : "a name that is stored on the heap";
        (account.*visitor)(round % 2 ? "odd" : "", depth);
        std::vector<std::string> trail;
        try {
            results["returned"] += descend(round, trail);
        } catch (const std::exception &error) {
            results[error.what()]++;
        }
    }
    for (const auto &[name, count] : results)
        std::printf("result %d %s\n", count, name.c_str());
    std::printf("result %d %d\n", destroyed, depth);
}
