/* Finds the unwind tables of an ELF object, in a file's image or as the loader mapped it. */
#include "common/unwind/go_table.h"
#include "common/unwind/tables.h"

#include <dlfcn.h>
#include <string.h>

struct unwind_memory unwind_image_memory(const struct unwind_image *image, uint64_t address)
{
    const struct elf_headers *headers = &image->headers;
    const struct unwind_memory *file = &image->file;
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        uint64_t offset = address - headers->bias - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || offset >= segment->p_filesz)
            continue;
        uint64_t size = segment->p_filesz - offset;
        if (!file->data)
            return (struct unwind_memory){address, size, (const uint8_t *)address};
        if (unwind_memory_holds(file, segment->p_offset, segment->p_filesz))
            return (struct unwind_memory){address, size, file->data + segment->p_offset + offset};
    }
    return (struct unwind_memory){0};
}

static bool find_indexed_tables(const struct unwind_image *image, struct unwind_object *object)
{
    uint64_t index_address = elf_headers_address_of(&image->headers, PT_GNU_EH_FRAME);
    *object = (struct unwind_object){.entry = image->headers.entry};
    if (index_address == 0)
        return false;
    object->index = unwind_image_memory(image, index_address);
    object->frames = unwind_image_memory(image, unwind_index_frames_address(&object->index));
    return object->index.size > 0 && object->frames.size > 0;
}

/* Static executables are linked without .eh_frame_hdr, so only a section header leads there. */
static bool find_frames_section(const struct unwind_image *image, struct unwind_object *object)
{
    const struct unwind_memory *file = &image->file;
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
        object->frames = unwind_image_memory(image, image->headers.bias + sections[i].sh_addr);
        object->frames.size = MIN(object->frames.size, sections[i].sh_size);
        return object->frames.size > 0;
    }
    return false;
}

bool unwind_object_from_file(struct unwind_object *object, const void *image, size_t size,
                             uint64_t bias)
{
    struct unwind_image file = {.file = {0, size, image}};
    if (!elf_headers_read(&file.headers, image, size, bias))
        return false;
    bool has_frames = find_indexed_tables(&file, object) || find_frames_section(&file, object);
    /* A Go program that is linked with an empty build ID has no note. */
    struct go_table table;
    if ((!has_frames || go_table_is_announced(&file)) && go_table_find(&table, &file, 0))
        object->go = file;
    return has_frames || object->go.headers.segment_count > 0;
}

static bool find_loaded_tables(const struct unwind_image *image, struct unwind_object *object)
{
    bool has_frames = find_indexed_tables(image, object);
    if (go_table_is_announced(image))
        object->go = *image;
    return has_frames || object->go.headers.segment_count > 0;
}

bool unwind_find_loaded_object(UNUSED void *context, uint64_t address, struct unwind_object *object)
{
    struct dl_find_object found;
    struct unwind_image image = {0};
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    if (elf_headers_of_loaded(&image.headers, &found))
        return find_loaded_tables(&image, object);
    /* Without program headers, the object's whole range is treated as one segment. */
    uint64_t start = (uint64_t)found.dlfo_map_start;
    Elf64_Phdr segments[] = {
        {.p_type = PT_GNU_EH_FRAME, .p_vaddr = (uint64_t)found.dlfo_eh_frame},
        {.p_type = PT_LOAD,
         .p_flags = PF_R,
         .p_vaddr = start,
         .p_filesz = (uint64_t)found.dlfo_map_end - start},
    };
    image.headers = (struct elf_headers){.segments = segments, .segment_count = 2};
    return find_indexed_tables(&image, object);
}
