#include "debugger/process/core.h"

#include "common/arch/arch.h"
#include "common/cursor.h"
#include "common/file.h"
#include "common/symbols/symbols.h"
#include "debugger/process/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/procfs.h>
#include <unistd.h>

struct core {
    Elf *elf;
    const uint8_t *bytes; /* the whole file */
    size_t size;
    ARRAY(Elf64_Phdr) segments;
    struct process_mappings files;
    ARRAY(struct float_registers) float_registers; /* by thread number, less one */
    ARRAY(struct cursor) extended_registers;       /* the same */
    siginfo_t signal;
    bool has_signal_details;
};

void core_destroy(struct core *core)
{
    if (!core)
        return;
    elf_end(core->elf);
    ARRAY_DEINIT(&core->segments);
    ARRAY_DEINIT(&core->float_registers);
    ARRAY_DEINIT(&core->extended_registers);
    process_mappings_deinit(&core->files);
    free(core);
}

static bool read_structure(struct cursor *in, void *structure, size_t size)
{
    const uint8_t *bytes = cursor_bytes(in, size);
    if (bytes)
        memcpy(structure, bytes, size);
    return bytes != NULL;
}

/* As much of the range as the file has. */
static struct cursor file_range(const struct core *core, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, core->size);
    return cursor_over(core->bytes + offset, MIN(size, core->size - offset));
}

static void read_thread(struct process *process, struct cursor *note)
{
    struct core *core = process->core;
    struct elf_prstatus status;
    if (!read_structure(note, &status, sizeof status))
        return;
    struct thread *thread = process_add_thread(process, status.pr_pid);
    registers_from_kernel(&thread->registers, status.pr_reg);
    thread->registers_valid = true;
    ARRAY_RESIZE(&core->float_registers, process->thread_count);
    ARRAY_RESIZE(&core->extended_registers, process->thread_count);
    if (process->thread_count == 1)
        core->signal.si_signo = status.pr_cursig;
}

static void read_files(struct core *core, struct cursor *note)
{
    enum { WORD = sizeof(uint64_t), ROW = 3 * WORD };
    uint64_t count = cursor_fixed(note, WORD), page_size = cursor_fixed(note, WORD);
    if (count > cursor_left(note) / ROW)
        return;
    struct cursor rows = cursor_part(note, count * ROW);
    while (cursor_left(&rows)) {
        /* The note has no permissions. A mapped ELF file that is mistaken for a loaded one does no
         * harm. */
        struct process_mapping mapping = {.readable = true, .executable = true};
        mapping.start = cursor_fixed(&rows, WORD);
        mapping.end = cursor_fixed(&rows, WORD);
        mapping.offset = cursor_fixed(&rows, WORD) * page_size;
        mapping.path = (char *)cursor_string(note);
        process_mappings_add(&core->files, &mapping);
    }
}

static void read_note(struct process *process, uint64_t type, struct cursor *note)
{
    struct core *core = process->core;
    struct elf_prpsinfo about;
    if (type == NT_PRSTATUS)
        read_thread(process, note);
    else if (type == NT_FPREGSET && process->thread_count)
        read_structure(note, ARRAY_LAST(&core->float_registers), sizeof(struct float_registers));
    else if (type == NT_PRPSINFO && read_structure(note, &about, sizeof about))
        process->pid = about.pr_pid;
    else if (type == NT_SIGINFO && !core->has_signal_details)
        core->has_signal_details = read_structure(note, &core->signal, sizeof core->signal);
    else if (type == NT_AUXV)
        buffer_append(&process->auxiliary_vector, note->next, cursor_left(note));
    else if (type == NT_FILE)
        read_files(core, note);
}

static void read_notes(struct process *process, uint64_t start, size_t size)
{
    Elf_Data *data = elf_getdata_rawchunk(process->core->elf, (int64_t)start, size, ELF_T_NHDR);
    GElf_Nhdr header;
    size_t next = 0, name_at, content_at;
    while (data && (next = gelf_getnote(data, next, &header, &name_at, &content_at))) {
        const uint8_t *bytes = data->d_buf;
        struct cursor name = cursor_over(bytes + name_at, header.n_namesz);
        struct cursor note = cursor_over(bytes + content_at, header.n_descsz);
        const char *owner = cursor_string(&name);
        if (strcmp(owner, "CORE") == 0)
            read_note(process, header.n_type, &note);
        else if (strcmp(owner, "LINUX") == 0 && header.n_type == EXTENDED_REGISTERS_NOTE &&
                 process->thread_count)
            *ARRAY_LAST(&process->core->extended_registers) = note;
    }
}

static struct error *open_file(struct core *core, const char *path)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return error_system(errno, "cannot open %s", path);
    elf_version(EV_CURRENT);
    core->elf = S_ISREG(status.st_mode) ? elf_begin(descriptor, ELF_C_READ_MMAP, NULL) : NULL;
    GElf_Ehdr header;
    if (!gelf_getehdr(core->elf, &header) || header.e_type != ET_CORE)
        return error_format("%s is not a core file", path);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
        return error_format("%s is not the core file of an " ARCH_NAME " program", path);
    core->bytes = (const uint8_t *)elf_rawfile(core->elf, &core->size);
    if (!core->bytes || elf_cntl(core->elf, ELF_C_FDDONE) != 0)
        return error_format("cannot read %s: %s", path, elf_errmsg(-1));
    return NULL;
}

static struct error *read_core(struct process *process, const char *path)
{
    struct core *core = process->core;
    TRY(open_file(core, path));
    bool is_cut = false;
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(core->elf, index, &segment); index++) {
        struct cursor content = file_range(core, segment.p_offset, segment.p_filesz);
        is_cut |= cursor_left(&content) < segment.p_filesz;
        if (segment.p_type == PT_NOTE)
            read_notes(process, segment.p_offset, cursor_left(&content));
        else if (segment.p_type == PT_LOAD)
            ARRAY_PUSH(&core->segments, segment);
    }
    if (!process->thread_count)
        return error_format("%s is damaged: it describes no thread", path);
    if (is_cut)
        process_warn(process, error_format("%s is cut short, so some memory is missing; check "
                                           "`ulimit -c` and the free disk space",
                                           path));
    return NULL;
}

static int compare_starts(const void *a, const void *b)
{
    const struct process_mapping *one = a, *other = b;
    return COMPARE(one->start, other->start);
}

void core_list_mappings(const struct process *process, struct process_mappings *result)
{
    const struct core *core = process->core;
    ARRAY_FOREACH(segment, &core->segments) {
        const struct process_mapping *file = process_mappings_find(&core->files, segment->p_vaddr);
        struct process_mapping mapping = {
            .start = segment->p_vaddr,
            .end = segment->p_vaddr + segment->p_memsz,
            .offset = file ? file->offset + segment->p_vaddr - file->start : 0,
            .readable = segment->p_flags & PF_R,
            .writable = segment->p_flags & PF_W,
            .executable = segment->p_flags & PF_X,
            .deleted = file && file->deleted,
            .path = file ? file->path : ""};
        process_mappings_add(result, &mapping);
    }
    ARRAY_SORT(result, compare_starts);
    size_t dumped_count = result->count;
    ARRAY_FOREACH(file, &core->files) {
        struct process_mapping mapping = {file->start, file->end, file->offset, .path = file->path};
        if (!process_mappings_find(&(struct process_mappings){result->items, .count = dumped_count},
                                   file->start))
            process_mappings_add(result, &mapping);
    }
    ARRAY_SORT(result, compare_starts);
}

const char *core_program(const struct process *process)
{
    const struct process_mapping *mapping =
        process_mappings_find(&process->core->files, process_auxiliary_value(process, AT_ENTRY));
    return mapping ? mapping->path : NULL;
}

static void replace_program(struct process *process, const char *program)
{
    AUTO_FREE char *recorded = string_copy(core_program(process));
    ARRAY_FOREACH(file, &process->core->files) {
        if (recorded && strcmp(file->path, recorded) == 0) {
            free(file->path);
            file->path = string_copy(program);
        }
    }
}

struct error *core_open(struct process_host *host, const char *path, const char *program,
                        struct process **result, siginfo_t *signal)
{
    struct process *process = process_create(host, PROCESS_CORE, 0);
    process->core = memory_allocate(sizeof *process->core);
    struct error *error = read_core(process, path);
    if (error) {
        process_destroy(process);
        return error;
    }
    if (program)
        replace_program(process, program);
    *signal = process->core->signal;
    *result = process;
    return NULL;
}

static const Elf64_Phdr *dumped_segment_at(const struct core *core, uint64_t address)
{
    ARRAY_FOREACH(segment, &core->segments)
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

void core_load_modules(struct process *process)
{
    struct core *core = process->core;
    uint64_t vdso = process_auxiliary_value(process, AT_SYSINFO_EHDR);
    const Elf64_Phdr *segment = dumped_segment_at(core, vdso);
    struct process_mapping image = {
        .start = vdso, .readable = true, .executable = true, .path = (char *)"[vdso]"};
    if (segment)
        image.end = segment->p_vaddr + MIN(segment->p_filesz, core->size);
    if (image.end > image.start)
        process_mappings_add(&core->files, &image);
    loader_update(process, &core->files);
}

static size_t read_dumped(const struct core *core, const Elf64_Phdr *segment, uint64_t address,
                          uint8_t *buffer, size_t size)
{
    uint64_t skipped = address - segment->p_vaddr;
    struct cursor in =
        file_range(core, segment->p_offset + skipped, MIN(size, segment->p_filesz - skipped));
    size = cursor_left(&in);
    read_structure(&in, buffer, size);
    return size;
}

static size_t read_mapped(struct process *process, uint64_t address, uint8_t *buffer, size_t size)
{
    const struct process_mapping *mapping = process_mappings_find(&process->core->files, address);
    struct module *module = process_module_at(process, address);
    if (!mapping || (module && module->path[0] == '/' && !module_symbols(module)))
        return 0;
    AUTO_CLOSE int descriptor = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    /* The next page may have been dumped. */
    size = MIN(size, ARCH_SMALLEST_PAGE - address % ARCH_SMALLEST_PAGE);
    ssize_t count =
        pread(descriptor, buffer, size, (off_t)(mapping->offset + address - mapping->start));
    return count < 0 ? 0 : (size_t)count;
}

/* A segment that has only its start in the file, and that no file backs, goes on with zeros. */
static bool ends_in_zeros(const struct core *core, const Elf64_Phdr *segment)
{
    return segment->p_filesz && !process_mappings_find(&core->files, segment->p_vaddr);
}

static size_t read_undumped(struct process *process, uint64_t address, uint8_t *buffer, size_t size)
{
    ARRAY_FOREACH(segment, &process->core->segments) {
        if (address - segment->p_vaddr < segment->p_memsz &&
            ends_in_zeros(process->core, segment)) {
            size = MIN(size, segment->p_vaddr + segment->p_memsz - address);
            memset(buffer, 0, size);
            return size;
        }
    }
    return read_mapped(process, address, buffer, size);
}

void core_list_memory(const struct process *process, memory_range_array *data,
                      memory_range_array *zeros)
{
    ARRAY_FOREACH(segment, &process->core->segments) {
        ARRAY_PUSH(data, (struct memory_range){segment->p_vaddr, segment->p_filesz, .reads = true});
        if (segment->p_memsz > segment->p_filesz && ends_in_zeros(process->core, segment))
            ARRAY_PUSH(zeros,
                       (struct memory_range){segment->p_vaddr, segment->p_memsz, .reads = true});
    }
    ARRAY_FOREACH(file, &process->core->files)
        ARRAY_PUSH(data,
                   (struct memory_range){file->start, file->end - file->start, .reads = true});
}

size_t core_read(struct process *process, uint64_t address, uint8_t *buffer, size_t size)
{
    size_t done = 0;
    for (size_t count = 1; count && done < size; done += count) {
        const Elf64_Phdr *segment = dumped_segment_at(process->core, address + done);
        count = segment ? read_dumped(process->core, segment, address + done, buffer + done,
                                      size - done)
                        : read_undumped(process, address + done, buffer + done, size - done);
    }
    return done;
}

struct error *core_float_registers(const struct thread *thread, struct float_registers *result)
{
    *result = thread->process->core->float_registers.items[thread->number - 1];
    return NULL;
}

struct cursor core_extended_registers(const struct thread *thread)
{
    return thread->process->core->extended_registers.items[thread->number - 1];
}

struct error *core_open_module(struct module *module, struct symbols **result)
{
    struct process *process = module->process;
    TRY(module_pool_open(&process->host->pool, module->path, module->path, result));
    /* The kernel dumps the first page of each ELF file, because linkers put the build ID there. */
    const Elf64_Phdr *segment = dumped_segment_at(process->core, module->start);
    const struct symbols_build_id *id = symbols_build_id(*result);
    uint8_t dumped[ARCH_SMALLEST_PAGE];
    size_t size =
        segment ? read_dumped(process->core, segment, module->start, dumped, sizeof dumped) : 0;
    size_t available = 0;
    const uint8_t *own = symbols_bytes(*result, symbols_facts(*result)->image.start, &available);
    if (size == sizeof dumped && own && id->size &&
        memmem(own, MIN(available, size), id->bytes, id->size) &&
        !memmem(dumped, size, id->bytes, id->size))
        return error_format("%s is not the build that wrote the core file", module->path);
    return NULL;
}
