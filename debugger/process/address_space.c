#include "debugger/process/address_space.h"

#include "common/log.h"
#include "common/symbols/symbols.h"
#include "debugger/process/core.h"
#include "debugger/process/probe.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/thread_control.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <unistd.h>

int address_space_open(pid_t tid)
{
    AUTO_FREE char *path = string_format("/proc/%d/mem", tid);
    return open(path, O_RDWR | O_CLOEXEC);
}

size_t address_space_read_raw(const struct process *process, uint64_t address, void *buffer,
                              size_t size)
{
    ssize_t count = pread(process->memory, buffer, size, (off_t)address);
    return count < 0 ? 0 : (size_t)count;
}

bool address_space_poke(pid_t stopped_tid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        long word;
        size_t skip = (address + done) % sizeof word, count = MIN(sizeof word - skip, size - done);
        uint64_t aligned = address + done - skip;
        word = ptrace_call(PTRACE_PEEKDATA, stopped_tid, aligned, 0);
        memcpy((char *)&word + skip, (const char *)bytes + done, count);
        if (errno || ptrace_call(PTRACE_POKEDATA, stopped_tid, aligned, (uintptr_t)word) != 0)
            return false;
        done += count;
    }
    return true;
}

bool address_space_can_write_code(const struct process *process)
{
    const struct thread *thread =
        process->needs_poking ? process_thread_by_tid(process, process_live_tid(process)) : NULL;
    return !thread || !thread_is_running(thread);
}

void address_space_prepare_write(struct process *process)
{
    if (!address_space_can_write_code(process))
        thread_stop(process->threads[0]);
}

bool address_space_write_raw(struct process *process, uint64_t address, const void *bytes,
                             size_t size)
{
    ssize_t count = pwrite(process->memory, bytes, size, (off_t)address);
    if (count == (ssize_t)size)
        return true;
    if (count == 0) { /* the kernel writes nothing, without an error, to a process that has ended */
        errno = ESRCH;
        return false;
    }
    bool is_written = address_space_poke(process_live_tid(process), address, bytes, size);
    process->needs_poking |= is_written || errno == ESRCH;
    return is_written;
}

/* A position-independent program that is not running has its ELF headers at address 0, and a null
 * pointer must not read them. */
static bool is_near_null(const struct module *module, uint64_t address)
{
    GElf_Ehdr header;
    return gelf_getehdr(symbols_elf(module->symbols), &header) &&
           address < header.e_ehsize + (uint64_t)header.e_phnum * header.e_phentsize;
}

/* The bytes that a program would start with. Within its image, what is not in the file is zero. */
static size_t read_image(struct process *process, uint64_t address, uint8_t *buffer, size_t size)
{
    struct module *module = process_module_at(process, address);
    if (!module || is_near_null(module, address))
        return 0;
    size = MIN(size, module->end - address);
    for (size_t done = 0; done < size;) {
        size_t available;
        const uint8_t *bytes = symbols_bytes(module->symbols, address + done, &available);
        if (!bytes || !available) {
            buffer[done++] = 0;
            continue;
        }
        available = MIN(available, size - done);
        memcpy(buffer + done, bytes, available);
        done += available;
    }
    return symbols_relocate(module->symbols, address, buffer, size);
}

static size_t read_by_kind(struct process *process, uint64_t address, void *buffer, size_t size)
{
    if (process->kind == PROCESS_IMAGE)
        return read_image(process, address, buffer, size);
    if (process->kind == PROCESS_CORE)
        return core_read(process, address, buffer, size);
    size_t count = address_space_read_raw(process, address, buffer, size);
    sites_hide(process, address, buffer, count);
    return count;
}

size_t process_read_some(struct process *process, uint64_t address, void *buffer, size_t size)
{
    size_t count = read_by_kind(process, address, buffer, size);
    if (process->read_log && size)
        ARRAY_PUSH(process->read_log, (struct memory_range){address, count, .reads = true});
    return count;
}

bool process_try_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    return process_read_some(process, address, buffer, size) == size;
}

enum { LINE_BYTES = 512, LINE_COUNT = 256 };

struct cached_line {
    uint64_t generation, start; /* generations count from 1 */
    uint8_t bytes[LINE_BYTES];
};

/* NULL if not all of the line can be read. */
static const struct cached_line *find_line(struct process *process, uint64_t start)
{
    process->lines = process->lines ?: memory_allocate_array(LINE_COUNT, sizeof *process->lines);
    struct cached_line *line = &process->lines[start / LINE_BYTES % LINE_COUNT];
    if (line->generation == process->generation && line->start == start)
        return line;
    line->start = start;
    line->generation =
        process_try_read(process, start, line->bytes, LINE_BYTES) ? process->generation : 0;
    return line->generation ? line : NULL;
}

bool process_read_cached(struct process *process, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % LINE_BYTES;
        const struct cached_line *line =
            process->read_log ? NULL : find_line(process, address + done - offset);
        if (!line)
            return process_try_read(process, address, buffer, size);
        part = MIN(size - done, LINE_BYTES - offset);
        memcpy((char *)buffer + done, line->bytes + offset, part);
    }
    return true;
}

struct error *process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    size_t count = process_read_some(process, address, buffer, size);
    if (count < size)
        return error_of_kind(ERROR_UNAVAILABLE, "cannot access address 0x%" PRIx64,
                             address + count);
    return NULL;
}

struct error *process_write(struct process *process, uint64_t address, const void *buffer,
                            size_t size)
{
    if (process->kind != PROCESS_LIVE)
        return error_of_kind(ERROR_STATE,
                             "only the memory of a running program can be changed; `run` it first");
    AUTO_FREE uint8_t *bytes = memory_allocate(size + 1);
    TRY(process_read(process, address, bytes, size));
    TRY(probes_make_way(process, address, size));
    memcpy(bytes, buffer, size);
    sites_merge(process, address, bytes, size);
    process_touch(process);
    process->write_count++;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "writing %zu bytes at 0x%" PRIx64, size, address);
    if (!address_space_write_raw(process, address, bytes, size))
        return error_format("cannot write to address 0x%" PRIx64, address);
    return NULL;
}

uint64_t address_space_word(struct process *process, uint64_t address)
{
    uint64_t word;
    return process_try_read(process, address, &word, sizeof word) ? word : 0;
}
