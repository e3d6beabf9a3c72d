#include "common/clock.h"

#include "common/file.h"

/* The clock starts at boot, and a time namespace may add an offset. */
char *clock_identity(void)
{
    enum { LONGEST_FILE = 4096 };
    struct buffer identity = {0};
    error_destroy(file_read("/proc/sys/kernel/random/boot_id", LONGEST_FILE, &identity));
    error_destroy(file_read("/proc/self/timens_offsets", LONGEST_FILE, &identity));
    return buffer_take(&identity);
}
