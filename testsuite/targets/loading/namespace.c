/* Loads plugin.so with a C library of its own. */
#include "../awkward/awkward.h"
#include <dlfcn.h>

int main(void)
{
    CHECK(dlmopen(LM_ID_NEWLM, "./plugin.so", RTLD_NOW));
    return ok();
}
