// Classes, references, templates and lambdas. Each call of mark() is a place to stop and look.
#include "invert_registers.h"

#define OUT_OF_LINE __attribute__((noinline))

volatile long sink;
volatile int seed = 3;

extern "C" OUT_OF_LINE void mark()
{
    __asm__ volatile("" ::: "memory", "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
}

namespace geometry
{
enum class Unit : unsigned char { millimetre, inch = 200 };

struct Size {
    int width, height;
};

struct Named {
    const char *name = "unnamed";
};

class Figure
{
  public:
    explicit Figure(int number) : id(number)
    {
    }
    virtual ~Figure()
    {
    }
    virtual double area() const = 0;

  protected:
    int id;
};

class Box : public Named, public Figure
{
  public:
    OUT_OF_LINE Box(int number, const Size &wanted) : Figure(number), size(wanted)
    {
        mark();
        sink = id;
    }

    OUT_OF_LINE double area() const override
    {
        double result = size.width * size.height;
        mark();
        return result + id;
    }

    OUT_OF_LINE void grow(int &amount, Unit unit)
    {
        size.width += amount++;
        mark();
        sink = static_cast<int>(unit) + amount;
    }

  private:
    Size size;
};

template <typename Number> OUT_OF_LINE Number larger(Number left, Number right)
{
    Number best = left > right ? left : right;
    mark();
    return best + left;
}

template <typename Action>
inline __attribute__((always_inline)) void repeat(int times, Action action)
{
    for (int turn = 0; turn < times; turn++)
        action(turn);
}
} // namespace geometry

namespace
{
OUT_OF_LINE double measure(const geometry::Figure &figure, bool twice)
{
    double area = figure.area();
    mark();
    return twice ? 2 * area : area;
}
} // namespace

int main()
{
    using namespace geometry;
    Size size = {seed, 4};
    Box box(7, size);
    int amount = seed;
    box.grow(amount, Unit::inch);
    sink = static_cast<long>(measure(box, seed > 1));
    sink = larger(amount, 9);
    sink = static_cast<long>(larger(0.5 * seed, 0.25));
    int total = 0;
    repeat(seed, [&total, amount](int turn) {
        total += turn * amount;
        mark();
    });
    return total - 12;
}
