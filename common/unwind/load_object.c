/* Finds the unwind tables of an ELF object, in a file's image or as the loader mapped it. */
#include "common/unwind/tables.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

struct layout {
    const Elf64_Phdr *segments;
    size_t segment_count;
    uint64_t bias;
    const struct unwind_memory *file; /* NULL if the segments are in place in this process */
};

static const void *pointer_to(uint64_t address)
{
    return (const void *)address; /* NOLINT(performance-no-int-to-ptr): the loader gives numbers */
}

/* An array at `offset` in `file`, or NULL if it is out of bounds or misaligned. */
static const void *file_array(const struct unwind_memory *file, uint64_t offset, uint64_t size)
{
    if (offset % 8 != 0 || !unwind_memory_holds(file, offset, size))
        return NULL;
    return file->data + offset;
}

static const Elf64_Ehdr *read_header(const struct unwind_memory *file, struct layout *layout)
{
    const Elf64_Ehdr *header = file_array(file, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    layout->segments = file_array(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    layout->segment_count = header->e_phnum;
    return layout->segments ? header : NULL;
}

/* The memory from `address` to the end of its segment; empty if no readable one holds it. */
static struct unwind_memory rest_of_segment(const struct layout *layout, uint64_t address)
{
    for (size_t i = 0; i < layout->segment_count; i++) {
        const Elf64_Phdr *segment = &layout->segments[i];
        uint64_t offset = address - layout->bias - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || offset >= segment->p_filesz)
            continue;
        uint64_t size = segment->p_filesz - offset;
        if (!layout->file)
            return (struct unwind_memory){address, size, pointer_to(address)};
        if (unwind_memory_holds(layout->file, segment->p_offset, segment->p_filesz))
            return (struct unwind_memory){address, size,
                                          layout->file->data + segment->p_offset + offset};
    }
    return (struct unwind_memory){0};
}

static bool find_indexed_tables(const struct layout *layout, struct unwind_object *object)
{
    for (size_t i = 0; i < layout->segment_count; i++) {
        if (layout->segments[i].p_type != PT_GNU_EH_FRAME)
            continue;
        object->index = rest_of_segment(layout, layout->bias + layout->segments[i].p_vaddr);
        object->frames = rest_of_segment(layout, unwind_index_frames_address(&object->index));
        return object->index.size > 0 && object->frames.size > 0;
    }
    return false;
}

/* Static executables are linked without .eh_frame_hdr, so only a section header leads there. */
static bool find_frames_section(const struct layout *layout, const Elf64_Ehdr *header,
                                struct unwind_object *object)
{
    static const char name[] = ".eh_frame";
    const struct unwind_memory *file = layout->file;
    const Elf64_Shdr *sections =
        file_array(file, header->e_shoff, header->e_shnum * sizeof *sections);
    if (!sections || header->e_shstrndx >= header->e_shnum)
        return false;
    for (size_t i = 0; i < header->e_shnum; i++) {
        uint64_t name_offset = sections[header->e_shstrndx].sh_offset + sections[i].sh_name;
        if (!unwind_memory_holds(file, name_offset, sizeof name) ||
            memcmp(file->data + name_offset, name, sizeof name) != 0)
            continue;
        object->index = (struct unwind_memory){0};
        object->frames = rest_of_segment(layout, layout->bias + sections[i].sh_addr);
        if (object->frames.size > sections[i].sh_size)
            object->frames.size = sections[i].sh_size;
        return object->frames.size > 0;
    }
    return false;
}

static uint64_t entry_point(const Elf64_Ehdr *header, uint64_t bias)
{
    return header->e_entry ? header->e_entry + bias : 0;
}

bool unwind_object_from_file(struct unwind_object *object, const void *image, size_t size,
                             uint64_t bias)
{
    struct unwind_memory file = {0, size, image};
    struct layout layout = {.bias = bias, .file = &file};
    const Elf64_Ehdr *header = read_header(&file, &layout);
    if (!header)
        return false;
    object->entry = entry_point(header, bias);
    return find_indexed_tables(&layout, object) || find_frames_section(&layout, header, object);
}

bool unwind_find_loaded_object(void *context, uint64_t address, struct unwind_object *object)
{
    (void)context;
    enum { FIRST_PAGE_SIZE = 4096 };
    struct dl_find_object found;
    if (_dl_find_object((void *)pointer_to(address), &found) != 0 || !found.dlfo_eh_frame)
        return false;
    struct layout layout = {.bias = found.dlfo_link_map->l_addr};
    struct unwind_memory first_page = {0, FIRST_PAGE_SIZE, found.dlfo_map_start};
    const Elf64_Ehdr *header = read_header(&first_page, &layout);
    if (header) {
        object->entry = entry_point(header, layout.bias);
    } else if (!found.dlfo_link_map->l_prev) {
        /* The loader reports an executable with gaps one segment at a time. */
        layout.segments = pointer_to(getauxval(AT_PHDR));
        layout.segment_count = getauxval(AT_PHNUM);
        object->entry = getauxval(AT_ENTRY);
    } else {
        /* An edited library, whose program headers were moved: only its whole range is known. */
        uint64_t start = (uint64_t)found.dlfo_map_start;
        Elf64_Phdr segments[] = {
            {.p_type = PT_GNU_EH_FRAME, .p_vaddr = (uint64_t)found.dlfo_eh_frame},
            {.p_type = PT_LOAD,
             .p_flags = PF_R,
             .p_vaddr = start,
             .p_filesz = (uint64_t)found.dlfo_map_end - start},
        };
        object->entry = 0;
        return find_indexed_tables(&(struct layout){.segments = segments, .segment_count = 2},
                                   object);
    }
    return find_indexed_tables(&layout, object);
}
