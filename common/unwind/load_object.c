/* Finds the unwind tables of an ELF object, in a file's image or as the loader mapped it. */
#include "common/unwind/elf_headers.h"
#include "common/unwind/tables.h"

#include <dlfcn.h>
#include <string.h>

/* The memory from `address` to the end of its segment; empty if no readable segment holds it.
 * `file` is NULL if the object is loaded in this process. */
static struct unwind_memory segment_from(const struct elf_headers *headers,
                                         const struct unwind_memory *file, uint64_t address)
{
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        uint64_t offset = address - headers->bias - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || offset >= segment->p_filesz)
            continue;
        uint64_t size = segment->p_filesz - offset;
        if (!file)
            return (struct unwind_memory){address, size, (const uint8_t *)address};
        if (unwind_memory_holds(file, segment->p_offset, segment->p_filesz))
            return (struct unwind_memory){address, size, file->data + segment->p_offset + offset};
    }
    return (struct unwind_memory){0};
}

static bool find_indexed_tables(const struct elf_headers *headers, const struct unwind_memory *file,
                                struct unwind_object *object)
{
    uint64_t index_address = elf_headers_address_of(headers, PT_GNU_EH_FRAME);
    object->entry = headers->entry;
    if (index_address == 0)
        return false;
    object->index = segment_from(headers, file, index_address);
    object->frames = segment_from(headers, file, unwind_index_frames_address(&object->index));
    return object->index.size > 0 && object->frames.size > 0;
}

/* Static executables are linked without .eh_frame_hdr, so only a section header leads there. */
static bool find_frames_section(const struct elf_headers *headers, const struct unwind_memory *file,
                                struct unwind_object *object)
{
    static const char name[] = ".eh_frame";
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->data;
    if (header->e_shoff % _Alignof(Elf64_Shdr) != 0 || header->e_shstrndx >= header->e_shnum ||
        !unwind_memory_holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return false;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file->data + header->e_shoff);
    for (size_t i = 0; i < header->e_shnum; i++) {
        uint64_t name_offset = sections[header->e_shstrndx].sh_offset + sections[i].sh_name;
        if (!unwind_memory_holds(file, name_offset, sizeof name) ||
            memcmp(file->data + name_offset, name, sizeof name) != 0)
            continue;
        object->index = (struct unwind_memory){0};
        object->frames = segment_from(headers, file, headers->bias + sections[i].sh_addr);
        object->frames.size = MIN(object->frames.size, sections[i].sh_size);
        return object->frames.size > 0;
    }
    return false;
}

bool unwind_object_from_file(struct unwind_object *object, const void *image, size_t size,
                             uint64_t bias)
{
    struct unwind_memory file = {0, size, image};
    struct elf_headers headers;
    return elf_headers_read(&headers, image, size, bias) &&
           (find_indexed_tables(&headers, &file, object) ||
            find_frames_section(&headers, &file, object));
}

bool unwind_find_loaded_object(UNUSED void *context, uint64_t address, struct unwind_object *object)
{
    struct dl_find_object found;
    struct elf_headers headers;
    if (_dl_find_object((void *)address, &found) != 0 || !found.dlfo_eh_frame)
        return false;
    if (elf_headers_of_loaded(&headers, &found))
        return find_indexed_tables(&headers, NULL, object);
    /* Without program headers, the object's whole range is treated as one segment. */
    uint64_t start = (uint64_t)found.dlfo_map_start;
    Elf64_Phdr segments[] = {
        {.p_type = PT_GNU_EH_FRAME, .p_vaddr = (uint64_t)found.dlfo_eh_frame},
        {.p_type = PT_LOAD,
         .p_flags = PF_R,
         .p_vaddr = start,
         .p_filesz = (uint64_t)found.dlfo_map_end - start},
    };
    headers = (struct elf_headers){.segments = segments, .segment_count = 2};
    return find_indexed_tables(&headers, NULL, object);
}
