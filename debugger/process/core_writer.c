#include "debugger/process/core_writer.h"

#include "common/arch/arch.h"
#include "common/file.h"
#include "common/os/procfs.h"
#include "common/text.h"
#include "common/units.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Untouched memory is a hole in the file, or from this size on takes no room in it at all. */
enum { LARGEST_HOLE_BYTES = 16 << 20, CHUNK_BYTES = 1 << 20 };

/* The bits of /proc/PID/coredump_filter; see core(5). */
enum {
    DUMP_PRIVATE_ANONYMOUS = 1 << 0,
    DUMP_SHARED_ANONYMOUS = 1 << 1,
    DUMP_PRIVATE_FILE = 1 << 2,
    DUMP_SHARED_FILE = 1 << 3,
    DUMP_ELF_HEADERS = 1 << 4,
    DUMP_PRIVATE_HUGE = 1 << 5,
    DUMP_SHARED_HUGE = 1 << 6,
    DUMP_BY_DEFAULT = 0x33,
};

struct core_plan {
    struct process *process;
    const struct patience *patience;
    uint64_t page;
    unsigned filter;
    ARRAY(Elf64_Phdr) segments; /* the first is for the notes */
    memory_range_array data;    /* what to copy, in order */
};

/* `details` is the mapping's entry in smaps. */
static bool has_flag(const char *details, const char *flag)
{
    const char *flags = strstr(details, "\nVmFlags:");
    return flags && memmem(flags, 1 + strcspn(flags + 1, "\n"), flag, strlen(flag));
}

static bool has_private_changes(const char *details)
{
    uint64_t anonymous = 1, swapped = 0;
    procfs_find_number(details, "Anonymous:", &anonymous);
    procfs_find_number(details, "Swap:", &swapped);
    return anonymous || swapped;
}

/* How many bytes from the start of the mapping belong in the file. */
static uint64_t dumped_size(const struct core_plan *plan, const struct process_mapping *mapping,
                            const char *details)
{
    uint64_t whole = mapping->end - mapping->start;
    char magic[SELFMAG];
    if (strcmp(mapping->path, "[vdso]") == 0)
        return whole;
    if (has_flag(details, " dd") || has_flag(details, " io") ||
        text_starts_with(mapping->path, "[v"))
        return 0;
    if (has_flag(details, " ht"))
        return plan->filter & (mapping->shared ? DUMP_SHARED_HUGE : DUMP_PRIVATE_HUGE) ? whole : 0;
    if (mapping->shared)
        return plan->filter & (mapping->deleted || *mapping->path != '/' ? DUMP_SHARED_ANONYMOUS
                                                                         : DUMP_SHARED_FILE)
                   ? whole
                   : 0;
    if (plan->filter & DUMP_PRIVATE_ANONYMOUS &&
        (has_private_changes(details) || (!mapping->inode && mapping->readable)))
        return whole;
    if (!mapping->inode || !mapping->readable)
        return 0;
    if (plan->filter & DUMP_PRIVATE_FILE)
        return whole;
    return plan->filter & DUMP_ELF_HEADERS && !mapping->offset &&
                   process_try_read(plan->process, mapping->start, magic, sizeof magic) &&
                   memcmp(magic, ELFMAG, SELFMAG) == 0
               ? plan->page
               : 0;
}

/* A segment has one page in the file at least, which tells readers that the rest is zeros. */
static struct error *plan_mapping(struct core_plan *plan, const struct process_mapping *mapping,
                                  uint64_t size)
{
    AUTO_ARRAY memory_range_array touched = {0};
    Elf64_Phdr segment = {.p_type = PT_LOAD,
                          .p_flags = (mapping->readable ? PF_R : 0) |
                                     (mapping->writable ? PF_W : 0) |
                                     (mapping->executable ? PF_X : 0),
                          .p_vaddr = mapping->start,
                          .p_filesz = MIN(size, plan->page),
                          .p_align = plan->page};
    if (size)
        TRY(touched_memory_list(plan->process, mapping, mapping->start, mapping->start + size,
                                plan->patience, &touched));
    ARRAY_FOREACH(range, &touched) {
        if (range->address >= segment.p_vaddr + segment.p_filesz + LARGEST_HOLE_BYTES) {
            segment.p_memsz = range->address - segment.p_vaddr;
            ARRAY_PUSH(&plan->segments, segment);
            segment.p_vaddr = range->address;
        }
        segment.p_filesz = range->address + range->size - segment.p_vaddr;
        ARRAY_PUSH(&plan->data, *range);
    }
    segment.p_memsz = mapping->end - segment.p_vaddr;
    if (mapping->start + size < segment.p_vaddr + segment.p_filesz + LARGEST_HOLE_BYTES)
        segment.p_filesz = mapping->start + size - segment.p_vaddr;
    ARRAY_PUSH(&plan->segments, segment);
    return NULL;
}

static struct error *plan_memory(struct core_plan *plan, const struct process_mappings *mappings)
{
    pid_t tid = process_live_tid(plan->process);
    AUTO_BUFFER struct buffer text = {0};
    plan->filter = procfs_read_text(&text, "/proc/%d/coredump_filter", tid)
                       ? (unsigned)strtoul(text.bytes, NULL, 16)
                       : DUMP_BY_DEFAULT;
    AUTO_FREE char *path = string_format("/proc/%d/smaps", tid);
    buffer_truncate(&text, 0);
    buffer_append_char(&text, '\n');
    TRY(file_read(path, GIGABYTE, &text));
    const char *rest = text.bytes;
    ARRAY_FOREACH(mapping, mappings) {
        AUTO_FREE char *heading = string_format("\n%08" PRIx64 "-", mapping->start);
        const char *details = strstr(rest, heading);
        rest = details ?: rest;
        TRY(plan_mapping(plan, mapping, dumped_size(plan, mapping, details ?: "")));
    }
    return NULL;
}

/* Places the segments, and returns the size of the file. A count that the header cannot hold goes
 * in a section header. */
static uint64_t append_headers(struct buffer *out, struct core_plan *plan, size_t notes_size)
{
    size_t count = plan->segments.count;
    bool is_extended = count >= PN_XNUM;
    Elf64_Shdr section = {.sh_size = 1, .sh_info = count};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = ARCH_ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header + (is_extended ? sizeof section : 0),
        .e_shoff = is_extended ? sizeof header : 0,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = MIN(count, PN_XNUM),
        .e_shentsize = is_extended ? sizeof section : 0,
        .e_shnum = is_extended};
    uint64_t offset = header.e_phoff + count * sizeof(Elf64_Phdr);
    plan->segments.items[0] = (Elf64_Phdr){PT_NOTE, .p_filesz = notes_size, .p_align = 4};
    ARRAY_FOREACH(segment, &plan->segments) {
        segment->p_offset = offset;
        offset = roundup(offset + segment->p_filesz, plan->page);
    }
    buffer_append(out, &header, sizeof header);
    buffer_append(out, &section, is_extended ? sizeof section : 0);
    buffer_append(out, plan->segments.items, count * sizeof(Elf64_Phdr));
    return offset;
}

static bool is_zeros(const uint8_t *bytes, size_t size)
{
    return !*bytes && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Leaves a hole for each page of zeros. */
static struct error *write_pages(int file, const char *path, uint64_t offset, const uint8_t *bytes,
                                 size_t size, size_t page)
{
    for (size_t start = 0, end = 0; start < size; start = end += page) {
        while (end < size && !is_zeros(bytes + end, page))
            end += page;
        if (end > start && lseek(file, (off_t)(offset + start), SEEK_SET) < 0)
            return error_system(errno, "cannot write %s", path);
        TRY(file_write_all(file, bytes + start, end - start, path));
    }
    return NULL;
}

/* A page that cannot be read, such as one past the end of its file, is left as zeros. */
static struct error *write_memory(const struct core_plan *plan, int file, const char *path)
{
    AUTO_FREE uint8_t *buffer = memory_allocate(CHUNK_BYTES);
    const Elf64_Phdr *segment = plan->segments.items + 1;
    ARRAY_FOREACH(range, &plan->data) {
        uint64_t end = range->address + range->size;
        while (range->address >= segment->p_vaddr + segment->p_memsz)
            segment++;
        for (uint64_t at = range->address, count; at < end; at += count ?: plan->page) {
            TRY(patience_check(plan->patience));
            count = process_read_some(plan->process, at, buffer, MIN(end - at, CHUNK_BYTES));
            TRY(write_pages(file, path, segment->p_offset + at - segment->p_vaddr, buffer, count,
                            plan->page));
        }
    }
    return NULL;
}

static struct error *write_file(struct core_plan *plan, struct thread *first,
                                const siginfo_t *signal, int file, const char *path)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    AUTO_BUFFER struct buffer notes = {0};
    AUTO_BUFFER struct buffer start = {0};
    TRY(process_mappings_read(process_live_tid(plan->process), &mappings));
    TRY(core_notes_append(&notes, first, signal, &mappings));
    ARRAY_RESIZE(&plan->segments, 1);
    TRY(plan_memory(plan, &mappings));
    uint64_t size = append_headers(&start, plan, notes.size);
    buffer_append(&start, notes.bytes, notes.size);
    TRY(file_write_all(file, start.bytes, start.size, path));
    TRY(write_memory(plan, file, path));
    /* The memory of a process that was killed meanwhile reads as nothing. */
    if (!procfs_thread_lives(plan->process->pid, first->tid))
        return error_format("the process has been killed");
    return ftruncate(file, (off_t)size) != 0 ? error_system(errno, "cannot write %s", path) : NULL;
}

struct error *core_write(struct thread *first, const siginfo_t *signal, const char *path,
                         const struct patience *patience)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_format("%s is not a regular file; give the name of one", path);
    AUTO_FREE char *folder = path_folder(path);
    AUTO_FREE char *temporary = path_join(folder, ".cdbx-core-XXXXXX");
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return error_system(errno, "cannot write %s", path);
    struct core_plan plan = {
        .process = first->process, .patience = patience, .page = process_page_size(first->process)};
    struct error *error = write_file(&plan, first, signal, file, path);
    if ((close(file) != 0 || (!error && rename(temporary, path) != 0)) && !error)
        error = error_system(errno, "cannot write %s", path);
    if (error)
        unlink(temporary);
    ARRAY_DEINIT(&plan.segments);
    ARRAY_DEINIT(&plan.data);
    return error_prefix(error, "no core file is written");
}
