/* Modules are found in the memory map, which names files by their real paths and is the same for
 * a core file. The loader's own list, which a crash may have damaged, only orders them. */
#include "debugger/process/loader.h"

#include "common/arch/arch.h"
#include "common/file.h"
#include "common/log.h"
#include "common/symbols/symbols.h"
#include "common/units.h"
#include "common/unwind/elf_headers.h"
#include "debugger/process/address_space.h"
#include "debugger/process/ptrace.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <unistd.h>

enum { MOST_SEGMENTS = 128, MOST_DYNAMIC_ENTRIES = 512, MOST_LINK_MAPS = 65536 };

/* Whether the file that `first` maps has executable memory at `address`. */
static bool has_code_at(const struct process_mappings *mappings,
                        const struct process_mapping *first, uint64_t address)
{
    const struct process_mapping *mapping = process_mappings_find(mappings, address);
    return mapping && mapping->executable && strcmp(mapping->path, first->path) == 0;
}

/* Returns the number of segments, or 0 if no program or library starts at `start`. */
static size_t read_segments(struct process *process, uint64_t start, Elf64_Phdr *segments)
{
    Elf64_Ehdr header;
    if (!process_try_read(process, start, &header, sizeof header) || header.e_phnum > MOST_SEGMENTS)
        return 0;
    size_t size = elf_headers_size(&header);
    bool is_whole = process_try_read(process, start + header.e_phoff, segments, size);
    return is_whole ? size / sizeof *segments : 0;
}

/* Fills in the addresses of a module from its `start`. Returns where its code begins, or 0. */
static uint64_t lay_out(struct module *module, const Elf64_Phdr *segments, size_t count)
{
    uint64_t code = 0, page_size = process_page_size(module->process);
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (!module->end)
            module->bias = module->start - (segment->p_vaddr & ~(page_size - 1));
        uint64_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
        module->end = MAX(module->end, end);
        if (start < module->spare_end)
            module->spare_end = module->spare_start;
        if ((segment->p_flags & PF_X) && !code) {
            code = start;
            module->spare_start = end;
            module->spare_end = roundup(end, page_size);
        }
    }
    struct elf_headers headers = {
        .segments = segments, .segment_count = count, .bias = module->bias};
    module->dynamic = elf_headers_address_of(&headers, PT_DYNAMIC);
    return code;
}

/* NULL unless `mapping` starts an ELF file that is loaded, not just mapped. */
static struct module *discover(struct process *process, const struct process_mappings *mappings,
                               const struct process_mapping *mapping)
{
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = read_segments(process, mapping->start, segments);
    struct module *module = module_create(process, mapping->path);
    module->start = mapping->start;
    module->header_end = mapping->end;
    module->deleted = mapping->deleted;
    module->inode = mapping->inode;
    uint64_t code = lay_out(module, segments, count);
    if (!code || !has_code_at(mappings, mapping, code)) {
        module_destroy(module);
        return NULL;
    }
    if (mapping->path[0] == '[') /* the rest of the vDSO's page holds its section headers */
        module->spare_end = module->spare_start;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "loaded %s at 0x%" PRIx64, module->path,
                module->start);
    return module;
}

static bool may_start_module(const struct process_mapping *mapping)
{
    return mapping->offset == 0 && !mapping->shared && mapping->readable &&
           (mapping->path[0] == '/' || strcmp(mapping->path, "[vdso]") == 0);
}

/* A file can be renamed while it is mapped, so paths are not compared. */
static bool is_still_mapped(const struct module *module, const struct process_mappings *mappings)
{
    ARRAY_FOREACH(mapping, mappings)
        if (mapping->start == module->start)
            return may_start_module(mapping);
    return false;
}

static void unload(struct process *process, struct module **link)
{
    struct module *module = *link;
    sites_forget(process, module->start, roundup(module->end, process_page_size(process)));
    if (process->kind != PROCESS_IMAGE)
        log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "unloaded %s", module->path);
    process->host->module_unloaded(process->host->data, module);
    *link = module->next;
    module_destroy(module);
}

void loader_unload_all(struct process *process)
{
    sites_forget(process, 0, UINT64_MAX);
    while (process->modules)
        unload(process, &process->modules);
    process->loader_hook = 0;
}

/* The address of the loader's `struct r_debug`, or 0 before it has started. */
static uint64_t find_rendezvous(struct process *process)
{
    const struct module *program =
        process_module_at(process, process_auxiliary_value(process, AT_ENTRY));
    if (!program || !program->dynamic)
        return 0;
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t size = process_read_some(process, program->dynamic, entries, sizeof entries);
    for (size_t index = 0; index < size / sizeof *entries && entries[index].d_tag; index++)
        if (entries[index].d_tag == DT_DEBUG)
            return entries[index].d_un.d_ptr;
    return 0;
}

/* Moves `module` from the list at `*tail` to the front of that list, and returns the new tail. */
static struct module **move_up(struct module **tail, struct module *module)
{
    for (struct module **link = tail; *link; link = &(*link)->next) {
        if (*link == module) {
            *link = module->next;
            module->next = *tail;
            *tail = module;
            return &module->next;
        }
    }
    return tail;
}

static void order_modules(struct process *process)
{
    struct module *program = process_module_at(process, process_auxiliary_value(process, AT_ENTRY));
    struct module **tail = move_up(&process->modules, program);
    uint64_t rendezvous = find_rendezvous(process);
    uint64_t address =
        rendezvous ? address_space_word(process, rendezvous + offsetof(struct r_debug, r_map)) : 0;
    for (int count = 0; address && count < MOST_LINK_MAPS; count++) {
        struct link_map entry;
        if (!process_try_read(process, address, &entry, sizeof entry))
            break;
        struct module *module = process_module_at(process, (uintptr_t)entry.l_ld);
        if (module) {
            module->link_map = address;
            if (module->path[0] != '[') /* the loader binds nothing to the vDSO's names */
                tail = move_up(tail, module);
        }
        address = (uintptr_t)entry.l_next;
    }
}

void loader_update(struct process *process, const struct process_mappings *mappings)
{
    struct module **tail = &process->modules;
    while (*tail) {
        if (is_still_mapped(*tail, mappings))
            tail = &(*tail)->next;
        else
            unload(process, tail);
    }
    AUTO_ARRAY ARRAY(struct module *) added = {0};
    ARRAY_FOREACH(mapping, mappings) {
        if (!may_start_module(mapping) || process_module_at(process, mapping->start))
            continue;
        *tail = discover(process, mappings, mapping);
        if (*tail)
            tail = &(*ARRAY_PUSH(&added, *tail))->next;
    }
    order_modules(process);
    process_touch(process);
    ARRAY_FOREACH(module, &added)
        process->host->module_loaded(process->host->data, *module);
}

static struct error *read_modules(struct process *process)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    TRY(process_mappings_read(process_live_tid(process), &mappings));
    if (mappings.count) /* a process that is being killed has none */
        loader_update(process, &mappings);
    return NULL;
}

/* The hook is in the dynamic loader, or for a static program in the program. */
static uint64_t find_hook(struct process *process)
{
    static const char name[] = "_dl_debug_state";
    struct module *module =
        process_module_at(process, process_auxiliary_value(process, AT_BASE)) ?: process->modules;
    struct symbols *symbols = module_symbols(module);
    struct symbols_symbol symbol;
    if (symbols && (symbols_find_export(symbols, name, &symbol) ||
                    symbols_find_symbol(symbols, name, &symbol)))
        return module->bias + symbol.address;
    return 0;
}

struct error *loader_start(struct process *process)
{
    loader_unload_all(process);
    pid_t tid = process_live_tid(process);
    if (process->memory >= 0)
        close(process->memory);
    process->memory = address_space_open(tid);
    if (process->memory < 0)
        return error_system(errno, "cannot open the memory of process %d", process->pid);
    AUTO_FREE char *path = string_format("/proc/%d/auxv", tid);
    buffer_deinit(&process->auxiliary_vector);
    TRY(file_read(path, MEGABYTE, &process->auxiliary_vector));
    TRY(read_modules(process));
    if (!process->modules)
        return error_format("process %d is not running an " ARCH_NAME " program", process->pid);
    process->loader_hook = find_hook(process);
    return process->loader_hook ? site_acquire(process, process->loader_hook) : NULL;
}

struct error *loader_inherit(struct process *child, const struct process *parent)
{
    child->memory = address_space_open(child->pid);
    if (child->memory < 0)
        return error_system(errno, "cannot open the memory of process %d", child->pid);
    buffer_append(&child->auxiliary_vector, parent->auxiliary_vector.bytes,
                  parent->auxiliary_vector.size);
    struct module **tail = &child->modules;
    for (const struct module *module = parent->modules; module; module = module->next) {
        *tail = module_copy(child, module);
        tail = &(*tail)->next;
    }
    child->loader_hook = parent->loader_hook;
    return child->loader_hook ? site_acquire(child, child->loader_hook) : NULL;
}

bool loader_notice_change(struct process *process)
{
    uint64_t rendezvous = find_rendezvous(process);
    struct r_debug state;
    if (rendezvous && process_try_read(process, rendezvous, &state, sizeof state) &&
        state.r_state != RT_CONSISTENT)
        return false;
    process_warn(process, read_modules(process));
    return true;
}
