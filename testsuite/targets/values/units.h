// Shared by units.cc and units_other.cc.
#pragma once

#include <string>

struct Shape {
    std::string name = "shape";
    virtual ~Shape();
    virtual int area(int scale = 2) const;
};

Shape *make_other();
int times(int number, int by = 3);
