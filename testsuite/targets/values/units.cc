// Two units that have different classes of one name. The program is the judge; see expect.h.
#include "units.h"

#include "expect.h"

namespace
{
struct Private : Shape {
    long radius = 99;
    int area(int) const override
    {
        return radius;
    }
};
} // namespace

struct Ruler {
    template <class T> __attribute__((used, noinline)) int width()
    {
        return sizeof(T);
    }
} ruler;

Shape *own = new Private, *other = make_other();

int main()
{
    Private local;
    KEEP(local);
    EXPECT_SHOWN("*own", ".*name = \"shape\" } radius = 99 }");
    EXPECT_SHOWN("*other", ".*name = \"shape\" } side = 7 }");
    EXPECT_SHOWN("dynamic_cast<Private *>(other)", "\\(nil\\)");
    EXPECT(dynamic_cast<Private *>(own)->radius);
    EXPECT(other->area() + 100 * own->area());
    EXPECT(ruler.template width<long>());
    EXPECT_REFUSED("sizeof(string)", "not defined"); // an enumerator inside the C library
#ifndef __clang__                                    // It describes no function of another unit.
    EXPECT(times(5));
#endif
    check_here();
    KEEP(local);
}
