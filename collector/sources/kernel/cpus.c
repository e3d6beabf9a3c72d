#include "collector/sources/kernel/cpus.h"

#include "common/file.h"
#include "common/os/procfs.h"

#include <glob.h>

/* The file holds a list such as "0-3,8". */
static void read_cpu_list(const char *path, cpu_set_t *cpus)
{
    AUTO_BUFFER struct buffer text = {0};
    CPU_ZERO(cpus);
    if (!procfs_read_text(&text, "%s", path))
        return;
    for (char *next = text.bytes; *next >= '0' && *next <= '9'; next += *next == ',') {
        unsigned long first = strtoul(next, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
}

void cpus_online(cpu_set_t *cpus)
{
    read_cpu_list("/sys/devices/system/cpu/online", cpus);
    if (CPU_COUNT(cpus) == 0) /* a container without /sys */
        sched_getaffinity(0, sizeof *cpus, cpus);
}

size_t cpus_core_types(const char *folder, struct core_type types[CPUS_MOST_CORE_TYPES])
{
    AUTO_FREE char *pattern = path_join(folder, "cpu_*");
    CLEANUP(globfree) glob_t units = {0};
    glob(pattern, 0, NULL, &units);
    size_t count = 0;
    for (size_t i = 0; i < units.gl_pathc && count < CPUS_MOST_CORE_TYPES; i++) {
        AUTO_FREE char *list = path_join(units.gl_pathv[i], "cpus");
        uint64_t unit;
        read_cpu_list(list, &types[count].cpus);
        if (procfs_read_number(&unit, "%s/type", units.gl_pathv[i]))
            types[count++].unit = (uint32_t)unit;
    }
    return count;
}
