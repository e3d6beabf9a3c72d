// Exceptions and overloads.
#include <cstdio>
#include <stdexcept>

namespace shapes
{
__attribute__((noinline)) int area(int side)
{
    return side * side;
}

__attribute__((noinline)) int area(int width, int height)
{
    return width * height;
}
} // namespace shapes

__attribute__((noinline)) void fail()
{
    throw std::runtime_error("failed");
}

__attribute__((noinline)) void pass_through()
{
    fail(); // call fail
    std::puts("not reached");
}

__attribute__((noinline)) void swallow()
{
    try {
        throw 5;
    } catch (int) {
    }
}

int main()
{
    swallow(); // call swallow
    try {
        pass_through();                // call pass_through
    } catch (const std::exception &) { // handler
        std::puts("caught");
    }
    return shapes::area(2) + shapes::area(3, 4) - 16;
}
