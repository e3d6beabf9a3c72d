#include "libcollector/core/dynamic_tables.h"

#include "common/macros.h"
#include "libcollector/arch/arch.h"
#include "libcollector/core/sandbox.h"

#include <dlfcn.h>
#include <sys/mman.h>

enum { VERSION_HIDDEN = 0x8000 };

/* The loader adds the bias to these entries in place, unless the section is read-only. */
static void *dynamic_pointer(uintptr_t bias, const Elf64_Dyn *entry)
{
    uintptr_t address = entry->d_un.d_ptr;
    return (void *)(address < bias ? address + bias : address);
}

void dynamic_tables_init(struct dynamic_tables *tables, uintptr_t bias, const Elf64_Dyn *dynamic)
{
    const Elf64_Dyn *soname = NULL;
    *tables = (struct dynamic_tables){.bias = bias};
    for (const Elf64_Dyn *entry = dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        void *pointer = dynamic_pointer(bias, entry);
        Elf64_Sxword tag = entry->d_tag;
        if (tag == DT_SYMTAB)
            tables->symbols = pointer;
        else if (tag == DT_STRTAB)
            tables->strings = pointer;
        else if (tag == DT_GNU_HASH)
            tables->gnu_hash = pointer;
        else if (tag == DT_HASH)
            tables->sysv_hash = pointer;
        else if (tag == DT_VERSYM)
            tables->versions = pointer;
        else if (tag == DT_RELA || tag == DT_JMPREL)
            tables->relocations[tag == DT_JMPREL].entries = pointer;
        else if (tag == DT_RELASZ || tag == DT_PLTRELSZ)
            tables->relocations[tag == DT_PLTRELSZ].count = entry->d_un.d_val / sizeof(Elf64_Rela);
        else if (tag == DT_SONAME)
            soname = entry;
    }
    if (soname && tables->strings)
        tables->soname = tables->strings + soname->d_un.d_val;
}

void dynamic_tables_from_info(struct dynamic_tables *tables, const struct dl_phdr_info *info)
{
    struct elf_headers headers = {info->dlpi_phdr, info->dlpi_phnum, .bias = info->dlpi_addr};
    dynamic_tables_init(tables, headers.bias,
                        (Elf64_Dyn *)elf_headers_address_of(&headers, PT_DYNAMIC));
    tables->headers = headers;
}

bool dynamic_tables_of_loaded(struct dynamic_tables *tables, const struct dl_phdr_info *info)
{
    struct dl_find_object found;
    dynamic_tables_from_info(tables, info);
    /* An object cannot be found while another thread is still relocating it. */
    return tables->symbols && _dl_find_object(tables->symbols, &found) == 0 &&
           found.dlfo_link_map->l_ld != _DYNAMIC;
}

static bool same_name(const char *one, const char *other)
{
    while (*one && *one == *other)
        one++, other++;
    return *one == *other;
}

bool dynamic_tables_is_libc(const struct dynamic_tables *tables)
{
    return tables->soname && same_name(tables->soname, "libc.so.6");
}

/* `types` has a bit for each type of symbol that will do. */
static bool defines(const struct dynamic_tables *tables, uint32_t index, const char *name,
                    unsigned types)
{
    const Elf64_Sym *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && (types & 1U << ELF64_ST_TYPE(symbol->st_info)) &&
           !(tables->versions && (tables->versions[index] & VERSION_HIDDEN)) &&
           same_name(tables->strings + symbol->st_name, name);
}

static Elf64_Sym *find_by_gnu_hash(const struct dynamic_tables *tables, const char *name,
                                   unsigned types)
{
    const uint32_t *header = tables->gnu_hash;
    uint32_t bucket_count = header[0], first_hashed = header[1], bloom_words = header[2];
    const uint32_t *buckets = header + 4 + 2 * bloom_words;
    const uint32_t *chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (; index != 0; index++) {
        uint32_t chain = chains[index - first_hashed];
        if ((chain | 1) == (hash | 1) && defines(tables, index, name, types))
            return &tables->symbols[index];
        if (chain & 1)
            break;
    }
    return NULL;
}

static Elf64_Sym *find(const struct dynamic_tables *tables, const char *name, unsigned types)
{
    if (!tables->symbols || !tables->strings)
        return NULL;
    if (tables->gnu_hash)
        return find_by_gnu_hash(tables, name, types);
    for (uint32_t index = 1; tables->sysv_hash && index < tables->sysv_hash[1]; index++)
        if (defines(tables, index, name, types))
            return &tables->symbols[index];
    return NULL;
}

Elf64_Sym *dynamic_tables_find_function(const struct dynamic_tables *tables, const char *name)
{
    return find(tables, name, 1U << STT_FUNC | 1U << STT_GNU_IFUNC);
}

void *dynamic_tables_variable_address(const struct dynamic_tables *tables, const char *name)
{
    const Elf64_Sym *symbol = find(tables, name, 1U << STT_OBJECT);
    return symbol ? (void *)(tables->bias + symbol->st_value) : NULL;
}

void *dynamic_tables_function_address(const struct dynamic_tables *tables, const char *name)
{
    const Elf64_Sym *symbol = dynamic_tables_find_function(tables, name);
    if (!symbol)
        return NULL;
    void *address = (void *)(tables->bias + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? machine_call_resolver(address)
                                                           : address;
}

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)machine_page_size();
}

/* How the loader left the page that holds `address`. */
static int protection_of(const struct dynamic_tables *tables, uintptr_t address)
{
    int protection = PROT_NONE;
    for (size_t i = 0; i < tables->headers.segment_count; i++) {
        const Elf64_Phdr *segment = &tables->headers.segments[i];
        uintptr_t start = tables->bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= page_of(start) && address < page_of(end))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* Keeps the last page patched writable, since the next patch is usually beside it. */
struct patcher {
    const struct dynamic_tables *tables;
    uintptr_t open_page;
    int protection;
};

static void patcher_close(struct patcher *patcher)
{
    if (patcher->open_page)
        sandbox_call(SYS_mprotect, patcher->open_page, machine_page_size(), patcher->protection, 0);
    patcher->open_page = 0;
}

static int patcher_store(struct patcher *patcher, uintptr_t *word, uintptr_t value)
{
    uintptr_t page = page_of((uintptr_t)word);
    int protection = protection_of(patcher->tables, (uintptr_t)word);
    if (!(protection & PROT_WRITE) && page != patcher->open_page) {
        patcher_close(patcher);
        long result =
            sandbox_call(SYS_mprotect, page, machine_page_size(), protection | PROT_WRITE, 0);
        if (result < 0)
            return (int)-result;
        patcher->open_page = page;
        patcher->protection = protection;
    }
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    return 0;
}

int dynamic_tables_rebind(const struct dynamic_tables *tables, dynamic_tables_rebinder *choose,
                          void *context)
{
    CLEANUP(patcher_close) struct patcher patcher = {.tables = tables};
    for (size_t table = 0; table < COUNT_OF(tables->relocations); table++) {
        const struct dynamic_tables_relocations *relocations = &tables->relocations[table];
        for (size_t i = 0; relocations->entries && i < relocations->count; i++) {
            const Elf64_Rela *relocation = &relocations->entries[i];
            uintptr_t *slot = (uintptr_t *)(tables->bias + relocation->r_offset);
            if (!machine_relocation_is_address(relocation) || (uintptr_t)slot % sizeof *slot != 0)
                continue;
            const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
            void *current = (void *)*slot;
            void *wanted = choose(context, tables->strings + symbol->st_name, current);
            int error = wanted == current ? 0 : patcher_store(&patcher, slot, (uintptr_t)wanted);
            if (error)
                return error;
        }
    }
    return 0;
}

int dynamic_tables_redirect(const struct dynamic_tables *tables, Elf64_Sym *symbol, void *address)
{
    CLEANUP(patcher_close) struct patcher patcher = {.tables = tables};
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return 0; /* the value of an indirect function is its resolver */
    return patcher_store(&patcher, &symbol->st_value, (uintptr_t)address - tables->bias);
}
