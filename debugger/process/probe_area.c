#include "debugger/process/probe_area.h"

#include "common/file.h"
#include "common/os/mappings.h"
#include "common/probes/probe_machine.h"
#include "debugger/process/address_space.h"
#include "debugger/process/context.h"
#include "debugger/process/forced_call.h"
#include "debugger/process/thread_filters.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { AREA_BYTES = 1 << 18, CODE_ALIGNMENT = 64, LOWEST_ADDRESS = 1 << 20 };

/* A thread that is inside a system call, or stopped by job control, is left alone. */
struct thread *probe_area_find_caller(const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread->state == THREAD_STOPPED &&
            (thread->halt == HALT_SIGNAL || thread->halt == HALT_INTERRUPT ||
             (thread->halt == HALT_IN_CALL && thread->pending.event.kind == WAIT_NONE)))
            return thread;
    }
    return NULL;
}

static struct error *begin_calls(struct process *process, call_set needed,
                                 struct forced_calls *calls)
{
    struct thread *thread = probe_area_find_caller(process);
    uint64_t address = forced_calls_find_instruction(process);
    if (!address)
        return error_format("the process has no vDSO");
    if (thread && thread_filters_verdict(thread).forbidden & needed)
        return error_format("a seccomp filter may forbid the memory that a probe needs");
    return thread && forced_calls_begin(calls, thread, address)
               ? NULL
               : error_of_kind(ERROR_STATE, "no thread could map memory at the last stop");
}

static bool is_in_reach(const struct module *module, uint64_t start, uint64_t size)
{
    return MAX(start + size, module->end) - MIN(start, module->start) <= PROBE_REACH;
}

/* The top of the nearest gap below the module, or else of one above, where neither the heap nor the
 * stack will grow; 0 if there is none. */
static uint64_t find_gap(const struct module *module, uint64_t size)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    if (error_occurred(process_mappings_read(process_live_tid(module->process), &mappings)))
        return 0;
    uint64_t best = 0, floor = LOWEST_ADDRESS;
    bool follows_heap = false;
    ARRAY_FOREACH(mapping, &mappings) {
        uint64_t start = mapping->start - MIN(mapping->start, size);
        if (start >= floor && !follows_heap && strcmp(mapping->path, "[stack]") != 0 &&
            strcmp(mapping->path, "[heap]") != 0 && is_in_reach(module, start, size) &&
            (start < module->start || !best))
            best = start;
        floor = MAX(floor, mapping->end);
        follows_heap =
            strcmp(mapping->path, "[heap]") == 0 && mapping->end + PROBE_REACH > module->start;
    }
    return best;
}

static struct error *map_code(const struct module *module, uint64_t size)
{
    struct process *process = module->process;
    struct forced_calls calls;
    uint64_t start = find_gap(module, size);
    if (!start)
        return error_format("there is no free memory near the code");
    TRY(begin_calls(process, CALL_BIT(CALL_MAP_CODE), &calls));
    long result = forced_calls_make(&calls, SYS_mmap,
                                    (uint64_t[]){start, size, PROT_READ | PROT_EXEC,
                                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                                                 UINT64_MAX, 0});
    forced_calls_end(&calls);
    if ((uint64_t)result != start)
        return error_system(result < 0 ? (int)-result : EEXIST,
                            "the process cannot map executable memory");
    ARRAY_PUSH(&process->sites.probes.areas, (struct probe_area){start, .size = size});
    return NULL;
}

struct error *probe_area_reserve(const struct module *module, size_t size, uint64_t *address)
{
    struct probes *probes = &module->process->sites.probes;
    struct probe_area *found = NULL;
    size = roundup(size, CODE_ALIGNMENT);
    ARRAY_FOREACH(area, &probes->areas)
        if (area->size - area->used >= size && is_in_reach(module, area->start, area->size))
            found = area;
    if (!found) {
        TRY(map_code(module, roundup(size, AREA_BYTES)));
        found = ARRAY_LAST(&probes->areas);
    }
    *address = found->start + found->used;
    found->used += size;
    found->probe_count++;
    return NULL;
}

/* The watchdog's log must not keep a patch for memory that gets other code. */
void probe_area_release(struct process *process, uint64_t address)
{
    ARRAY_FOREACH(area, &process->sites.probes.areas) {
        if (address - area->start < area->size && --area->probe_count == 0) {
            area->used = 0;
            watchdog_note_all(process);
        }
    }
}

static struct error *map_here(pid_t tid, long descriptor, size_t size, void **local)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        return error_format("the limit on the size of files is too low");
    AUTO_FREE char *path = string_format("/proc/%d/fd/%ld", tid, descriptor);
    AUTO_CLOSE int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0 || ftruncate(file, (off_t)size) != 0 ||
        (*local = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) == MAP_FAILED)
        return error_system(errno, "cannot share memory with the process");
    return NULL;
}

static struct error *share(struct forced_calls *calls, size_t size, uint64_t *address, void **local)
{
    static const char name[] = "cdbx-probes";
    struct thread *thread = calls->thread;
    uint64_t text = context_free_stack(thread, sizeof name);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the calls have begun */
    long descriptor = address_space_write_raw(thread->process, text, name, sizeof name)
                          ? forced_calls_make(calls, SYS_memfd_create,
                                              (uint64_t[FORCED_CALL_ARGUMENTS]){text, MFD_CLOEXEC})
                          : -EFAULT;
    if (descriptor < 0)
        return error_system((int)-descriptor, "cannot share memory with the process");
    struct error *error = map_here(thread->tid, descriptor, size, local);
    long result = error ? 0
                        : forced_calls_make(calls, SYS_mmap,
                                            (uint64_t[]){0, size, PROT_READ | PROT_WRITE,
                                                         MAP_SHARED, (uint64_t)descriptor, 0});
    forced_calls_make(calls, SYS_close, (uint64_t[FORCED_CALL_ARGUMENTS]){(uint64_t)descriptor});
    *address = (uint64_t)result;
    if (result >= 0)
        return error;
    munmap(*local, size);
    return error_system((int)-result, "cannot share memory with the process");
}

struct error *probe_area_share(struct process *process, size_t size, uint64_t *address,
                               void **local)
{
    struct forced_calls calls = {0};
    TRY(begin_calls(process,
                    CALL_BIT(CALL_MEMORY_FILE) | CALL_BIT(CALL_MAP_EVENTS) | CALL_BIT(CALL_CLOSE),
                    &calls));
    struct error *error = share(&calls, size, address, local);
    forced_calls_end(&calls);
    if (!error)
        ARRAY_PUSH(&process->sites.probes.areas, (struct probe_area){*address, size, .used = size});
    return error;
}

bool probe_area_holds(const struct process *process, uint64_t address)
{
    ARRAY_FOREACH(area, &process->sites.probes.areas)
        if (address - area->start < area->size)
            return true;
    return false;
}

void probe_areas_unmap(struct process *process)
{
    struct probes *probes = &process->sites.probes;
    struct forced_calls calls;
    if (!probes->areas.count || error_occurred(begin_calls(process, CALL_BIT(CALL_UNMAP), &calls)))
        return;
    ARRAY_FOREACH(area, &probes->areas)
        forced_calls_make(&calls, SYS_munmap,
                          (uint64_t[FORCED_CALL_ARGUMENTS]){area->start, area->size});
    forced_calls_end(&calls);
    probes->areas.count = 0;
}
