/* Anonymous mappings are grown, cut and replaced. Files and the allocator's own do not count. */
#include "awkward.h"
#include <fcntl.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static void *volatile kept;

static char *map(size_t pages)
{
    char *start = mmap(NULL, pages * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

KEEP static void cut(void)
{
    CHECK(munmap(map(10) + 2 * PAGE, 3 * PAGE) == 0);
}
KEEP static void grown(void)
{
    CHECK(mremap(map(1), PAGE, 50 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
}
KEEP static void failed_unmap(void)
{
    CHECK(munmap(map(2) + 1, PAGE) == -1 && errno == EINVAL);
}

KEEP static void replaced(int file)
{
    CHECK(mmap(map(4), PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED);
}

KEEP static void not_anonymous(int file)
{
    void *view = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, file, 0);
    CHECK(mremap(view, PAGE, 2 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
    kept = malloc(1 << 24);
}

int main(int argc, char **argv)
{
    int file = open(argv[argc - 1], O_RDONLY);
    cut();
    grown();
    failed_unmap();
    replaced(file);
    not_anonymous(file);
    expect("i.mmapbytes", "cut", 10 * PAGE);
    expect("i.mmapleakbytes", "cut", 7 * PAGE);
    expect("i.mmapleakbytes", "grown", 50 * PAGE);
    expect("i.mmapleakbytes", "failed_unmap", 2 * PAGE);
    expect("i.mmapleakbytes", "replaced", 3 * PAGE);
    expect("i.mmapbytes", "not_anonymous", 0);
    return ok();
}
