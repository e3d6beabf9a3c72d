#include "debugger/process/process.h"

#include "common/arch/arch.h"
#include "common/cursor.h"
#include "common/log.h"
#include "common/symbols/symbols.h"
#include "debugger/process/core.h"
#include "debugger/process/loader.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/syscall.h"

#include <elf.h>
#include <unistd.h>

struct process *process_create(struct process_host *host, enum process_kind kind, pid_t pid)
{
    struct process *process = memory_allocate(sizeof *process);
    *process = (struct process){.kind = kind, .pid = pid, .host = host, .memory = -1};
    process_touch(process);
    return process;
}

struct process *process_create_image_of(struct process_host *host, const char *path,
                                        struct symbols *symbols)
{
    struct process *process = process_create(host, PROCESS_IMAGE, 0);
    struct module *module = module_create(process, path);
    module->symbols = symbols;
    module->opened = true;
    module->start = symbols_facts(symbols)->image.start;
    module->end = symbols_facts(symbols)->image.end;
    process->modules = module;
    return process;
}

struct error *process_create_image(struct process_host *host, const char *path,
                                   struct process **result)
{
    struct symbols *symbols;
    TRY(module_pool_open(&host->pool, path, path, &symbols));
    *result = process_create_image_of(host, path, symbols);
    return NULL;
}

void process_close(struct process *process)
{
    while (process->thread_count)
        process_remove_thread(process, process->threads[process->thread_count - 1]);
    loader_unload_all(process);
    watchdog_end(process);
    wait_forget_process(process);
    if (process->memory >= 0)
        close(process->memory);
    process->memory = -1;
    process_touch(process);
}

void process_destroy(struct process *process)
{
    if (!process)
        return;
    process_close(process);
    process_free_gone_threads(process);
    core_destroy(process->core);
    free(process->threads);
    free(process->lines);
    buffer_deinit(&process->auxiliary_vector);
    ARRAY_DEINIT(&process->gone_threads);
    ARRAY_DEINIT(&process->sites.all);
    ARRAY_DEINIT(&process->soft.ranges);
    ARRAY_DEINIT(&process->soft.guard.pages);
    free(process);
}

struct thread *process_add_thread(struct process *process, pid_t tid)
{
    struct thread *thread = memory_allocate(sizeof *thread);
    *thread =
        (struct thread){.process = process, .tid = tid, .number = ++process->last_thread_number};
    process->threads =
        memory_resize(process->threads, process->thread_count + 1, sizeof *process->threads);
    process->threads[process->thread_count++] = thread;
    wait_route_thread(thread);
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "t@%d is thread %d", thread->number, tid);
    return thread;
}

void process_remove_thread(struct process *process, struct thread *thread)
{
    size_t kept = 0;
    for (size_t index = 0; index < process->thread_count; index++)
        if (process->threads[index] != thread)
            process->threads[kept++] = process->threads[index];
    process->thread_count = kept;
    wait_forget_thread(thread);
    syscall_end_timed_wait(thread);
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "t@%d is gone", thread->number);
    thread->state = THREAD_GONE;
    thread->pending.event.kind = WAIT_NONE;
    ARRAY_PUSH(&process->gone_threads, thread);
    process_touch(process);
    process->host->thread_gone(process->host->data, thread);
}

void process_free_gone_threads(struct process *process)
{
    while (process->gone_threads.count)
        free(process->gone_threads.items[--process->gone_threads.count]);
}

bool process_is_live(const struct process *process)
{
    return process && process->kind == PROCESS_LIVE && !process->ended;
}

bool process_has_running_thread(const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (thread_is_running(process->threads[index]))
            return true;
    return false;
}

void process_warn(const struct process *process, struct error *error)
{
    if (error)
        process->host->warning(process->host->data, error);
}

void process_touch(struct process *process)
{
    process->generation = ++process->host->last_generation;
}

pid_t process_live_tid(const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (!thread_is_running(process->threads[index]))
            return process->threads[index]->tid;
    return process->thread_count ? process->threads[0]->tid : process->pid;
}

struct module *process_module_at(const struct process *process, uint64_t address)
{
    struct module *module = process->modules;
    while (module && (address < module->start || address >= module->end))
        module = module->next;
    return module;
}

struct thread *process_thread_by_tid(const struct process *process, pid_t tid)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (process->threads[index]->tid == tid)
            return process->threads[index];
    return NULL;
}

struct thread *process_thread_by_number(const struct process *process, int number)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (process->threads[index]->number == number)
            return process->threads[index];
    return NULL;
}

uint64_t process_auxiliary_value(const struct process *process, uint64_t type)
{
    struct cursor in = cursor_over(process->auxiliary_vector.bytes, process->auxiliary_vector.size);
    while (cursor_left(&in)) {
        uint64_t found = cursor_fixed(&in, sizeof found);
        uint64_t value = cursor_fixed(&in, sizeof value);
        if (found == type)
            return value;
    }
    return 0;
}

uint64_t process_page_size(const struct process *process)
{
    uint64_t size = process_auxiliary_value(process, AT_PAGESZ); /* a core file may be damaged */
    return size >= ARCH_SMALLEST_PAGE && size <= ARCH_LARGEST_PAGE ? size : ARCH_SMALLEST_PAGE;
}

static uint64_t first_definition(struct process *process, const char *name,
                                 bool (*find)(struct symbols *, const char *,
                                              struct symbols_symbol *))
{
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_symbols(module);
        struct symbols_symbol symbol;
        if (symbols && find(symbols, name, &symbol) && symbol.kind != SYMBOLS_THREAD_DATA)
            return symbol.address + module->bias;
    }
    return 0;
}

uint64_t process_symbol_address(struct process *process, const char *name)
{
    return first_definition(process, name, symbols_find_export)
               ?: first_definition(process, name, symbols_find_symbol);
}
