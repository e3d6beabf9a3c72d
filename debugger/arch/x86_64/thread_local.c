/* Thread-local storage is variant II: the program's block ends at the thread pointer, and glibc's
 * loader records where those of libraries are. */
#include "common/glibc.h"
#include "debugger/values/machine.h"

#include <gelf.h>

enum {
    VECTOR_POINTER_OFFSET = 8, /* of the dynamic thread vector, from the thread pointer */
    VECTOR_ENTRY_BYTES = 16,
};

static bool read_word(struct process *process, uint64_t address, uint64_t *word)
{
    return process_try_read(process, address, word, sizeof *word);
}

/* glibc describes the fields of its private link_map, for debuggers, in exported variables. */
static bool read_link_map_field(struct module *module, const char *description, uint64_t *word)
{
    struct glibc_field field;
    struct process *process = module->process;
    uint64_t address = process_symbol_address(process, description);
    return address && module->link_map &&
           process_try_read(process, address, &field, sizeof field) &&
           read_word(process, module->link_map + field.offset, word);
}

static bool program_block_distance(struct module *program, uint64_t *distance)
{
    struct symbols *symbols = module_symbols(program);
    GElf_Phdr segment;
    for (int i = 0; symbols && gelf_getphdr(symbols_elf(symbols), i, &segment); i++) {
        if (segment.p_type != PT_TLS)
            continue;
        uint64_t alignment = MAX(segment.p_align, 1);
        *distance = segment.p_memsz + (-(segment.p_vaddr + segment.p_memsz) & (alignment - 1));
        return true;
    }
    return false;
}

static bool find_distance(struct module *module, uint64_t *distance)
{
    return module == module->process->modules
               ? program_block_distance(module, distance)
               : read_link_map_field(module, "_thread_db_link_map_l_tls_offset", distance);
}

bool machine_thread_local_offset(struct module *module, int64_t *offset)
{
    uint64_t distance = 0;
    bool is_fixed = find_distance(module, &distance) && (int64_t)distance > 0;
    *offset = (int64_t)-distance;
    return is_fixed;
}

static const char *find_block(struct module *module, uint64_t thread_pointer, uint64_t *block)
{
    struct process *process = module->process;
    uint64_t distance, number, vector, length;
    if (!find_distance(module, &distance))
        return "thread-local storage not found";
    *block = thread_pointer - distance;
    if ((int64_t)distance > 0)
        return NULL;

    if (!read_link_map_field(module, "_thread_db_link_map_l_tls_modid", &number) ||
        !read_word(process, thread_pointer + VECTOR_POINTER_OFFSET, &vector) ||
        !read_word(process, vector - VECTOR_ENTRY_BYTES, &length))
        return "thread-local storage not found";
    bool is_allocated = number > 0 && number <= length &&
                        read_word(process, vector + number * VECTOR_ENTRY_BYTES, block) &&
                        *block != 0 && *block != UINT64_MAX;
    return is_allocated ? NULL : "not yet used in this thread";
}

struct piece machine_thread_local(struct thread *thread, struct module *module, uint64_t offset)
{
    uint64_t thread_pointer = thread ? thread_register(thread, REGISTER_FS_BASE) : 0;
    uint64_t block = 0;
    const char *problem = thread_pointer ? find_block(module, thread_pointer, &block)
                                         : "thread-local, and no thread is set up";
    return (struct piece){.kind = problem ? PIECE_MISSING : PIECE_MEMORY,
                          .address = block + offset,
                          .problem = problem};
}
