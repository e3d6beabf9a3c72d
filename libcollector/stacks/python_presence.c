#include "libcollector/stacks/python_presence.h"

#include "common/clock.h"
#include "libcollector/core/dynamic_tables.h"
#include "libcollector/core/library_state.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_VARIABLES = 1 << 14 };

/* What the collector has found in an executable that exports none of the interpreter. */
static uint64_t find_hidden(const struct link_map *map, const char *name)
{
    static const char *const names[] = CONTROL_PYTHON_SYMBOLS;
    const struct control_python *told = &library.control.settings.python;
    _Static_assert(COUNT_OF(names) == COUNT_OF(told->addresses), "each symbol has an address");
    struct stat status;
    if (map != _r_debug.r_map || !told->file_size ||
        sandbox_call(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/exe", (long)&status, 0) != 0 ||
        (uint64_t)status.st_size != told->file_size ||
        clock_timespec_ns(status.st_mtim) != told->file_modified_ns)
        return 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (told->addresses[i] && strcmp(names[i], name) == 0)
            return map->l_addr + told->addresses[i];
    return 0;
}

static uint64_t find_in(const struct link_map *map, const char *name)
{
    struct dynamic_tables tables;
    dynamic_tables_init(&tables, map->l_addr, map->l_ld);
    return (uintptr_t)dynamic_tables_function_address(&tables, name)
               ?: (uintptr_t)dynamic_tables_variable_address(&tables, name) ?: find_hidden(map, name);
}

static uint64_t find_symbol(void *map, const char *name)
{
    uint64_t address = find_in(map, name);
    return address ? find_in(_r_debug.r_map, name) ?: address : 0;
}

bool python_presence_add(struct python_presence *python, const struct link_map *map,
                         struct binding_range code)
{
    if (!(library.control.settings.features & CONTROL_PYTHON))
        return false;
    python->swaps_stacks |= find_in(map, "PyInit__greenlet") != 0;
    if (python->code.end || !find_in(map, PYTHON_INTERPRETER_SYMBOL))
        return false;
    python->obstacle =
        python_identify(&python->interpreter, &(struct python_reader){0}, find_symbol, (void *)map);
    python->ignores_environment = (int *)find_symbol((void *)map, "Py_IgnoreEnvironmentFlag");
    /* From 3.15 it reads thread-local storage, for which a shared library calls the loader. */
    bool is_safe = python->interpreter.minor < 15 || map == _r_debug.r_map;
    python->thread_state =
        is_safe ? (void *(*)(void))find_in(map, "PyGILState_GetThisThreadState") : NULL;
    python->is_introduced = false;
    python->code.start = code.start;
    atomic_thread_fence(memory_order_release);
    python->code.end = code.end;
    return true;
}

void python_presence_remove(struct python_presence *python, uintptr_t start)
{
    if (python->code.start == start)
        python->code = (struct binding_range){0};
}

static bool is_readable(struct python_probe *probe, uintptr_t page)
{
    uintptr_t *known = &probe->readable[page / ARCH_SMALLEST_PAGE % COUNT_OF(probe->readable)];
    if (page == 0 || (*known != page && !signals_can_read_page(page)))
        return false;
    *known = page;
    return true;
}

/* Nothing that the reader asks for is larger than a page. */
static bool read_checked(void *probe, uint64_t address, void *into, size_t size)
{
    uintptr_t mask = -(uintptr_t)ARCH_SMALLEST_PAGE;
    uintptr_t first = address & mask, last = (address + size - 1) & mask;
    if (!is_readable(probe, first) || (last != first && !is_readable(probe, last)))
        return false;
    if (size == sizeof(uint64_t))
        memcpy(into, (const void *)address, sizeof(uint64_t));
    else
        memcpy(into, (const void *)address, size);
    return true;
}

struct python_reader python_presence_checked_reader(const struct python_presence *python,
                                                    struct python_probe *probe)
{
    *probe = (struct python_probe){0};
    return (struct python_reader){&python->interpreter, read_checked, probe};
}

/* The caller may be inside setenv, so the environment is not trusted. */
static bool asks_for_malloc(const struct python_presence *python)
{
    static const char wanted[] = "PYTHONMALLOC=malloc";
    struct python_probe probe;
    struct python_reader reader = python_presence_checked_reader(python, &probe);
    if (python->ignores_environment && *python->ignores_environment)
        return false;
    for (size_t i = 0; i < MOST_VARIABLES; i++) {
        char start[sizeof wanted - 1];
        uint64_t variable = python_word(&reader, (uintptr_t)environ + i * sizeof variable);
        if (!variable)
            break;
        if (python_read(&reader, variable, start, sizeof start) &&
            memcmp(start, wanted, sizeof start) == 0)
            return true;
    }
    return false;
}

void python_presence_introduce(struct python_presence *python, struct stream *stream,
                               uint64_t time_ns, bool has_frames)
{
    char version[PYTHON_VERSION_SIZE];
    if ((!has_frames && !python->obstacle) || atomic_exchange(&python->is_introduced, true))
        return;
    python_describe_version(&python->interpreter, version);
    python->uses_malloc = !python->obstacle && asks_for_malloc(python);
    STREAM_WRITE(stream, python_interpreter, time_ns, .address = python->code.start,
                 .allocator = python->uses_malloc                    ? PYTHON_ALLOCATOR_MALLOC
                              : python->interpreter.is_free_threaded ? PYTHON_ALLOCATOR_MIMALLOC
                                                                     : PYTHON_ALLOCATOR_PYMALLOC,
                 .version = version, .obstacle = python->obstacle);
}
