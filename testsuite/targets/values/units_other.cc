#include "units.h"

namespace
{
struct Private : Shape {
    int side = 7;
    int area(int scale) const override
    {
        return scale * side;
    }
};
} // namespace

Shape::~Shape() = default;

int Shape::area(int scale) const
{
    return scale;
}

Shape *make_other()
{
    return new Private;
}

int times(int number, int by)
{
    return number * by;
}
