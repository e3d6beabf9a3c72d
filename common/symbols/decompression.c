/*
 * Compressed debug sections. Left to itself, libdw inflates all of them with zlib as it opens a
 * file, and before elfutils 0.189 it cannot read zstd. So libdw is given an ELF image in memory
 * that holds the debug sections uncompressed. A section is added to the image when it is first
 * needed. If no image can be made, libdw gets the file itself.
 */
#include <dwarf.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "common/memory.h"
#include "common/symbols/internal.h"

enum {
    GREATEST_RATIO = 1032,  /* of deflate, and far beyond what zstd gains on debug information */
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc's header has from 2.37 */
    SECTION_ALIGNMENT = 16,
};

/* Sections keep their indexes. One that has not been added is SHT_NOBITS. */
struct plain_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[]; /* followed by their contents */
};

static bool is_compressed(Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && (header.sh_flags & SHF_COMPRESSED);
}

static bool has_compressed_section(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (is_compressed(section))
            return true;
    return false;
}

/* The room that a section needs in the image: 0 if libdw has no use for it, or it is damaged. */
static size_t plain_size(Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
        return 0;
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    bool is_needed =
        elf_ndxscn(section) == names || strstr(elf_file_section_name(elf, &header), "debug");
    const Elf_Data *data = is_needed ? elf_rawdata(section, NULL) : NULL;
    if (!data || !is_compressed(section))
        return data ? data->d_size : 0;
    return gelf_getchdr(section, &compression) &&
                   compression.ch_size / GREATEST_RATIO <= data->d_size
               ? compression.ch_size
               : 0;
}

static bool create_image(struct elf_file *file)
{
    size_t count = 0;
    if (file->plain.image || elf_getshdrnum(file->elf, &count) != 0 || count == 0)
        return file->plain.image;

    AUTO_FREE Elf64_Shdr *sections = memory_allocate_array(count, sizeof *sections);
    size_t size = sizeof(Elf64_Ehdr) + count * sizeof *sections;
    gelf_getshdr(elf_getscn(file->elf, 0), &sections[0]);
    for (size_t i = 1; i < count; i++) {
        sections[i] = (Elf64_Shdr){.sh_type = SHT_NOBITS,
                                   .sh_offset = roundup(size, SECTION_ALIGNMENT),
                                   .sh_size = plain_size(file->elf, elf_getscn(file->elf, i))};
        if (__builtin_add_overflow(sections[i].sh_offset, sections[i].sh_size, &size))
            return false;
    }
    /* A damaged file may ask for more than there is. Pages cost nothing until they are written. */
    struct plain_image *image = calloc(1, size);
    if (!image)
        return false;
    gelf_getehdr(file->elf, &image->header);
    image->header.e_phoff = image->header.e_phnum = 0;
    image->header.e_shoff = offsetof(struct plain_image, sections);
    memcpy(image->sections, sections, count * sizeof *sections);
    file->plain.image = image;
    file->plain.size = size;
    return true;
}

static bool decompress(Elf_Scn *section, const Elf_Data *data, void *result, size_t result_size)
{
    GElf_Chdr compression;
    if (!gelf_getchdr(section, &compression))
        return false;
    const char *bytes = (const char *)data->d_buf + sizeof compression;
    size_t size = data->d_size - sizeof compression;
    if (compression.ch_type == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(result, result_size, bytes, size) == result_size;

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = inflater && compression.ch_type == ELFCOMPRESS_ZLIB &&
                    libdeflate_zlib_decompress(inflater, bytes, size, result, result_size, NULL) ==
                        LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

/* Returns the section's contents in the image; they are empty if it cannot be added. */
static struct section_contents add_section(struct elf_file *file, Elf_Scn *section)
{
    Elf64_Shdr *plain = &file->plain.image->sections[elf_ndxscn(section)];
    char *bytes = (char *)file->plain.image + plain->sh_offset;
    if (plain->sh_type == SHT_NOBITS && plain->sh_size) {
        const Elf_Data *data = elf_rawdata(section, NULL);
        GElf_Shdr header;
        gelf_getshdr(section, &header);
        if (!is_compressed(section))
            memcpy(bytes, data->d_buf, MIN(data->d_size, plain->sh_size));
        else if (!decompress(section, data, bytes, plain->sh_size))
            plain->sh_size = 0;
        plain->sh_name = header.sh_name;
        plain->sh_type = header.sh_type;
    }
    return (struct section_contents){plain->sh_size ? bytes : NULL, plain->sh_size};
}

struct section_contents elf_file_contents(struct elf_file *file, const char *name)
{
    Elf_Scn *section = elf_file_section(file->elf, name, NULL);
    if (is_compressed(section))
        return create_image(file) ? add_section(file, section) : (struct section_contents){0};
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct section_contents){data->d_buf, data->d_size}
                               : (struct section_contents){0};
}

static Dwarf *begin_plain_dwarf(struct elf_file *file, bool skips_locations)
{
    if (!has_compressed_section(file->elf) || !create_image(file))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (!skips_locations || (section != elf_file_section(file->elf, ".debug_loclists", NULL) &&
                                 section != elf_file_section(file->elf, ".debug_loc", NULL)))
            add_section(file, section);
    file->plain.elf = elf_memory((char *)file->plain.image, file->plain.size);
    return file->plain.elf ? dwarf_begin_elf(file->plain.elf, DWARF_C_READ, NULL) : NULL;
}

static bool is_split(const struct elf_file *file, Dwarf *dwarf)
{
    if (!elf_file_section(file->elf, ".debug_addr", NULL))
        return false;
    uint8_t type = 0;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL) == 0;)
        if (type == DW_UT_skeleton)
            return true;
    return false;
}

Dwarf *elf_file_begin_dwarf(struct elf_file *file, bool skips_locations)
{
    Dwarf *plain = begin_plain_dwarf(file, skips_locations);
    if (plain && !is_split(file, plain))
        return plain;
    /* libdw looks for .dwo files beside the file that it reads, and an image has no folder. */
    Dwarf *own = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (own)
        dwarf_end(plain);
    return own ?: plain;
}
