/* jemalloc defines C++'s operators and entry points of its own, none of which calls malloc.
 * build: c++ $FLAGS $SOURCE -l:libjemalloc.so.2 -o program
 */
#include "awkward.h"
#include <new>

extern "C" void *mallocx(size_t size, int flags);
extern "C" void *rallocx(void *block, size_t size, int flags);
extern "C" void dallocx(void *block, int flags);

struct alignas(256) wide {
    char bytes[1024];
};

static void *volatile kept;
static volatile size_t too_much = (size_t)1 << 62;

extern "C" KEEP void fail_to_allocate()
{
    try {
        kept = new char[too_much];
        CHECK(false);
    } catch (const std::bad_alloc &) {
    }
}

extern "C" KEEP void use_each()
{
    kept = new char;
    kept = new char[10];
    kept = new (std::nothrow) char[100];
    kept = rallocx(mallocx(5, 0), 20000, 0);
    kept = new wide;
    delete static_cast<wide *>(kept);
    kept = new int[7];
    delete[] static_cast<int *>(kept);
    dallocx(mallocx(9, 0), 0);
}

int main()
{
    fail_to_allocate();
    use_each();
    expect("i.heapalloccnt", "use_each", 8);
    expect("i.heapleakbytes", "use_each", 20111);
    expect("i.mmapbytes", "<Total>", 0);
    return ok();
}
