// Exceptions that leave timed calls, with a destructor on the way.
#include <cstdio>
#include <stdexcept>
#include <string>

static long cleanups;

struct guard {
    ~guard()
    {
        cleanups++;
    }
};

namespace shop
{
__attribute__((noipa)) int parse(const std::string &text, int depth)
{
    guard kept;
    if (depth > 0)
        return parse(text, depth - 1) + 1;
    if (text == "bad")
        throw std::runtime_error(text);
    return 0;
}
} // namespace shop

int main()
{
    int caught = 0;
    for (const char *text : {"good", "bad", "a text that is too long to lie in its string"}) {
        try {
            shop::parse(text, 1);
        } catch (const std::exception &) {
            caught++;
        }
    }
    std::printf("truth caught %d\ntruth cleanups %ld\n", caught, cleanups);
}
