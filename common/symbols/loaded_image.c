#include "common/symbols/loaded_image.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/file.h"
#include "common/symbols/internal.h"
#include "common/units.h"
#include "common/unwind/elf_headers.h"
#include "common/unwind/encoding.h"

/* The name of the code section, by which a rebuilt file is known. */
#define CODE_SECTION ".text.loaded"

enum { MOST_SEGMENTS = 128, STRINGS_SECTION = 1, SYMBOLS_SECTION = 2 };

static const uint64_t largest_image_bytes = GIGABYTE;

struct loaded_image {
    int memory;
    uint64_t bias;
    Elf64_Ehdr header;
    ARRAY(Elf64_Phdr) segments;
    struct buffer file, section_names;
    ARRAY(Elf64_Shdr) sections;
    ARRAY(Elf64_Dyn) dynamic;
};

static void loaded_image_deinit(struct loaded_image *image)
{
    descriptor_cleanup(&image->memory);
    buffer_deinit(&image->file);
    buffer_deinit(&image->section_names);
    ARRAY_DEINIT(&image->segments);
    ARRAY_DEINIT(&image->sections);
    ARRAY_DEINIT(&image->dynamic);
}

static bool read_memory(const struct loaded_image *image, uint64_t address, void *to, size_t size)
{
    return pread(image->memory, to, size, (off_t)address) == (ssize_t)size;
}

static const Elf64_Phdr *segment_holding(const struct loaded_image *image, uint64_t address)
{
    ARRAY_FOREACH(segment, &image->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

static bool read_headers(struct loaded_image *image, uint64_t start)
{
    Elf64_Ehdr *header = &image->header;
    if (!read_memory(image, start, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MOST_SEGMENTS)
        return false;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (!read_memory(image, start + header->e_phoff + i * sizeof(Elf64_Phdr),
                         ARRAY_PUSH(&image->segments, (Elf64_Phdr){0}), sizeof(Elf64_Phdr)))
            return false;
    ARRAY_FOREACH(segment, &image->segments) {
        if (segment->p_type == PT_LOAD) {
            image->bias = start - (segment->p_vaddr - segment->p_offset);
            return true;
        }
    }
    return false;
}

static bool copy_segments(struct loaded_image *image)
{
    uint64_t size = sizeof image->header;
    ARRAY_FOREACH(segment, &image->segments) {
        if (segment->p_offset > largest_image_bytes || segment->p_filesz > largest_image_bytes)
            return false;
        size = MAX(size, segment->p_offset + segment->p_filesz);
    }
    AUTO_FREE char *bytes = memory_allocate(size);
    ARRAY_FOREACH(segment, &image->segments) {
        bool is_wanted = segment->p_type == PT_DYNAMIC ||
                         (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W));
        if (is_wanted && !read_memory(image, image->bias + segment->p_vaddr,
                                      bytes + segment->p_offset, segment->p_filesz))
            return false;
    }
    buffer_append(&image->file, bytes, size);
    return true;
}

static bool names_table(Elf64_Sxword tag)
{
    return tag == DT_STRTAB || tag == DT_SYMTAB || tag == DT_VERSYM || tag == DT_VERDEF ||
           tag == DT_VERNEED || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_RELA ||
           tag == DT_JMPREL;
}

/* The loader has added the bias to some of the addresses, which is undone. */
static void read_dynamic(struct loaded_image *image, const Elf64_Phdr *segment)
{
    for (uint64_t at = 0; at + sizeof(Elf64_Dyn) <= segment->p_filesz; at += sizeof(Elf64_Dyn)) {
        char *place = image->file.bytes + segment->p_offset + at;
        Elf64_Dyn entry;
        memcpy(&entry, place, sizeof entry);
        if (names_table(entry.d_tag) && entry.d_un.d_ptr >= image->bias)
            entry.d_un.d_ptr -= image->bias;
        memcpy(place, &entry, sizeof entry);
        ARRAY_PUSH(&image->dynamic, entry);
    }
}

static uint64_t dynamic_value(const struct loaded_image *image, Elf64_Sxword tag)
{
    ARRAY_FOREACH(entry, &image->dynamic)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* No entry gives the size of the table of symbols, so it is taken to reach to the next table. */
static uint64_t count_symbols(const struct loaded_image *image)
{
    uint64_t start = dynamic_value(image, DT_SYMTAB), end = start + largest_image_bytes;
    ARRAY_FOREACH(entry, &image->dynamic)
        if (names_table(entry->d_tag) && entry->d_un.d_ptr > start)
            end = MIN(end, entry->d_un.d_ptr);
    return (end - start) / sizeof(Elf64_Sym);
}

/* `section` has its address, and is cut off at the end of the segment that holds it. */
static void add_section(struct loaded_image *image, const char *name, Elf64_Shdr section)
{
    const Elf64_Phdr *segment = segment_holding(image, section.sh_addr);
    uint64_t into = segment ? section.sh_addr - segment->p_vaddr : 0;
    section.sh_name = (uint32_t)image->section_names.size;
    section.sh_flags |= SHF_ALLOC;
    section.sh_offset = segment ? segment->p_offset + into : 0;
    section.sh_size = segment ? MIN(section.sh_size, segment->p_filesz - into) : 0;
    section.sh_size -= section.sh_entsize ? section.sh_size % section.sh_entsize : 0;
    buffer_append(&image->section_names, name, strlen(name) + 1);
    ARRAY_PUSH(&image->sections, section);
}

static void add_symbol_sections(struct loaded_image *image)
{
    uint64_t count = count_symbols(image);
    add_section(image, ".dynstr",
                (Elf64_Shdr){.sh_type = SHT_STRTAB,
                             .sh_addr = dynamic_value(image, DT_STRTAB),
                             .sh_size = dynamic_value(image, DT_STRSZ)});
    add_section(image, ".dynsym",
                (Elf64_Shdr){.sh_type = SHT_DYNSYM,
                             .sh_addr = dynamic_value(image, DT_SYMTAB),
                             .sh_size = count * sizeof(Elf64_Sym),
                             .sh_link = STRINGS_SECTION,
                             .sh_entsize = sizeof(Elf64_Sym)});
    if (dynamic_value(image, DT_VERSYM))
        add_section(image, ".gnu.version",
                    (Elf64_Shdr){.sh_type = SHT_GNU_versym,
                                 .sh_addr = dynamic_value(image, DT_VERSYM),
                                 .sh_size = count * sizeof(Elf64_Versym),
                                 .sh_link = SYMBOLS_SECTION,
                                 .sh_entsize = sizeof(Elf64_Versym)});
}

/* .eh_frame_hdr starts with a version and three encodings, and then points to .eh_frame. */
static uint64_t find_eh_frame(const struct loaded_image *image, const Elf64_Phdr *index)
{
    const uint8_t *bytes = (const uint8_t *)image->file.bytes + index->p_offset;
    struct unwind_memory table = {index->p_vaddr, index->p_filesz, bytes};
    struct cursor in = cursor_over(bytes, index->p_filesz);
    uint8_t encoding = (uint8_t)(cursor_fixed(&in, 4) >> 8);
    return unwind_read_pointer(&table, &in, encoding);
}

static void add_sections_of(struct loaded_image *image, const Elf64_Phdr *segment)
{
    Elf64_Shdr section = {
        .sh_type = SHT_PROGBITS, .sh_addr = segment->p_vaddr, .sh_size = segment->p_filesz};
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
        section.sh_flags = SHF_EXECINSTR;
        add_section(image, CODE_SECTION, section);
    } else if (segment->p_type == PT_NOTE) {
        section.sh_type = SHT_NOTE;
        section.sh_addralign = segment->p_align;
        add_section(image, ".note", section);
    } else if (segment->p_type == PT_GNU_EH_FRAME) {
        add_section(image, ".eh_frame_hdr", section);
        section.sh_addr = find_eh_frame(image, segment);
        section.sh_size = UINT64_MAX;
        add_section(image, ".eh_frame", section);
    }
}

static void append_section_table(struct loaded_image *image)
{
    static const char padding[sizeof(uint64_t)];
    struct buffer *file = &image->file;
    Elf64_Ehdr header = image->header;
    ARRAY_PUSH(&image->sections, (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                              .sh_offset = file->size,
                                              .sh_size = image->section_names.size});
    buffer_append(file, image->section_names.bytes, image->section_names.size);
    buffer_append(file, padding, -file->size % sizeof padding);
    header.e_shoff = file->size;
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = (uint16_t)image->sections.count;
    header.e_shstrndx = header.e_shnum - 1;
    buffer_append(file, image->sections.items, image->sections.count * sizeof(Elf64_Shdr));
    memcpy(file->bytes, &header, sizeof header);
}

/* Where the process has the start of the file now, or 0. A small file's first page is mapped once
 * for each segment. */
static uint64_t find_start(pid_t pid, const struct process_mapping *mapping)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    error_destroy(process_mappings_read(pid, &mappings));
    uint64_t start = 0;
    ARRAY_FOREACH(each, &mappings)
        if (each->inode == mapping->inode && each->offset == 0 && each->start <= mapping->start &&
            strcmp(each->path, mapping->path) == 0 && !(start && each[-1].inode == each->inode))
            start = each->start;
    return start;
}

struct error *symbols_open_loaded(pid_t pid, const struct process_mapping *mapping,
                                  const char *name, struct symbols **result)
{
    AUTO_FREE char *path = string_format("/proc/%d/mem", pid);
    CLEANUP(loaded_image_deinit)
    struct loaded_image image = {.memory = open(path, O_RDONLY | O_CLOEXEC)};
    if (image.memory < 0)
        return error_system(errno, "its file cannot be opened, nor the memory of process %d", pid);
    if (!read_headers(&image, find_start(pid, mapping)) || !copy_segments(&image))
        return error_format("its file cannot be opened, and it is not in memory as a library");
    ARRAY_FOREACH(segment, &image.segments)
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic(&image, segment);
    ARRAY_PUSH(&image.sections, (Elf64_Shdr){0});
    buffer_append(&image.section_names, "", 1);
    add_symbol_sections(&image);
    ARRAY_FOREACH(segment, &image.segments)
        add_sections_of(&image, segment);
    append_section_table(&image);
    return symbols_open_memory(name, image.file.bytes, image.file.size, result);
}

bool symbols_have_only_exports(struct symbols *symbols)
{
    return elf_file_section(symbols->file.elf, CODE_SECTION, NULL) &&
           !symbol_table_load(symbols)->has_locals;
}

uint64_t symbols_fingerprint(struct symbols *symbols)
{
    size_t size = 0;
    const char *file =
        symbols_build_id(symbols)->size ? NULL : elf_rawfile(symbols->file.elf, &size);
    struct elf_headers headers;
    return file && elf_headers_read(&headers, file, size, 0)
               ? elf_headers_fingerprint(&headers, file, size)
               : 0;
}
