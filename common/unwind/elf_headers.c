#include "common/unwind/elf_headers.h"

#include "common/arch/arch.h"
#include "common/macros.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

enum { MOST_HASHED_BYTES = 8192 }; /* of each table, as the pages may have to be read in */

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

struct elf_image {
    const struct elf_headers *headers;
    const char *file; /* NULL if the object is loaded */
    size_t file_size;
};

/* `address` is as linked. NULL unless a readable segment has all `size` bytes. */
static const char *find_bytes(const struct elf_image *image, uint64_t address, size_t size)
{
    for (size_t i = 0; i < image->headers->segment_count; i++) {
        const Elf64_Phdr *segment = &image->headers->segments[i];
        uint64_t into = address - segment->p_vaddr, offset = segment->p_offset + into;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || into > segment->p_filesz ||
            size > segment->p_filesz - into)
            continue;
        if (!image->file)
            return (const char *)(image->headers->bias + address);
        return offset <= image->file_size && size <= image->file_size - offset
                   ? image->file + offset
                   : NULL;
    }
    return NULL;
}

/* FNV-1a. `bytes` may be NULL. */
static uint64_t add_to_hash(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t i = 0; bytes && i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static uint64_t add_names(uint64_t hash, const struct elf_image *image, const Elf64_Phdr *dynamic)
{
    const char *entries = find_bytes(image, dynamic->p_vaddr, dynamic->p_filesz);
    uint64_t address = 0, size = 0;
    Elf64_Dyn entry;
    for (size_t at = 0; entries && at + sizeof entry <= dynamic->p_filesz; at += sizeof entry) {
        memcpy(&entry, entries + at, sizeof entry);
        if (entry.d_tag == DT_STRTAB)
            address = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_STRSZ)
            size = MIN(entry.d_un.d_val, MOST_HASHED_BYTES);
    }
    /* The loader adds the bias to the entry, unless it cannot write there. */
    return add_to_hash(hash,
                       find_bytes(image, address - image->headers->bias, size)
                           ?: find_bytes(image, address, size),
                       size);
}

uint64_t elf_headers_fingerprint(const struct elf_headers *headers, const void *file, size_t size)
{
    struct elf_image image = {headers, file, size};
    uint64_t hash = add_to_hash(UINT64_C(0xcbf29ce484222325), (const char *)headers->segments,
                                headers->segment_count * sizeof *headers->segments);
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        size_t part = MIN(segment->p_filesz, MOST_HASHED_BYTES);
        if (segment->p_type == PT_GNU_EH_FRAME)
            hash = add_to_hash(hash, find_bytes(&image, segment->p_vaddr, part), part);
        else if (segment->p_type == PT_DYNAMIC)
            hash = add_names(hash, &image, segment);
    }
    return headers->segment_count ? hash >> 12 | 1 : 0; /* It fits a double, and so JSON. */
}
