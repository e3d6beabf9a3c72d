#include "common/unwind/elf_headers.h"

#include "common/arch/arch.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

size_t elf_headers_size(const Elf64_Ehdr *header)
{
    bool is_loadable = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                       header->e_ident[EI_CLASS] == ELFCLASS64 &&
                       (header->e_type == ET_EXEC || header->e_type == ET_DYN);
    return is_loadable ? header->e_phnum * sizeof(Elf64_Phdr) : 0;
}

bool elf_headers_read(struct elf_headers *headers, const void *bytes, size_t size, uint64_t bias)
{
    const Elf64_Ehdr *header = bytes;
    size_t table_size = size >= sizeof *header ? elf_headers_size(header) : 0;
    *headers = (struct elf_headers){.bias = bias};
    if (table_size == 0 || header->e_phoff % _Alignof(Elf64_Phdr) != 0 || header->e_phoff > size ||
        table_size > size - header->e_phoff)
        return false;
    headers->segments = (const Elf64_Phdr *)((const char *)bytes + header->e_phoff);
    headers->segment_count = header->e_phnum;
    headers->entry = header->e_entry ? header->e_entry + bias : 0;
    return true;
}

bool elf_headers_of_loaded(struct elf_headers *headers, const struct dl_find_object *found)
{
    uint64_t bias = found->dlfo_link_map->l_addr;
    if (found->dlfo_link_map != _r_debug.r_map)
        return elf_headers_read(headers, found->dlfo_map_start, ARCH_SMALLEST_PAGE, bias);
    /* The loader reports an executable with gaps one segment at a time, so `found` may not start at
     * its file header. */
    *headers = (struct elf_headers){(const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM),
                                    bias, getauxval(AT_ENTRY)};
    return true;
}

uint64_t elf_headers_address_of(const struct elf_headers *headers, uint32_t type)
{
    for (size_t i = 0; i < headers->segment_count; i++)
        if (headers->segments[i].p_type == type)
            return headers->bias + headers->segments[i].p_vaddr;
    return 0;
}
