#pragma once

#define PLACE 1

static __attribute__((noinline)) void in_header(void)
{
    EXPECT(PLACE);
    EXPECT_REFUSED("LATE", "not defined");
    check_here();
}

#undef PLACE
#define PLACE 2
