#include <ctype.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <zlib.h>

#include "common/symbols/disassemble.h"
#include "common/symbols/internal.h"

static uint64_t page_start(uint64_t address)
{
    return address & ~((uint64_t)getpagesize() - 1);
}

static void extend_range(struct symbols_range *range, uint64_t start, uint64_t size)
{
    if (range->end == 0 || start < range->start)
        range->start = start;
    if (start + size > range->end)
        range->end = start + size;
}

/* The string at a file offset, if it ends within the file. */
static const char *string_at_offset(Elf *elf, uint64_t offset)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && offset < size && memchr(bytes + offset, 0, size - offset) ? bytes + offset
                                                                              : NULL;
}

static const char *string_at_address(const struct symbols *symbols, uint64_t address)
{
    size_t available = 0;
    const char *text = (const char *)symbols_bytes(symbols, address, &available);
    return text && memchr(text, 0, available) ? text : NULL;
}

/* Returns whether the file is marked as a position-independent program (DF_1_PIE). */
static bool read_dynamic_section(struct symbols *symbols, const GElf_Phdr *segment)
{
    Elf_Data *data = elf_getdata_rawchunk(symbols->file.elf, (int64_t)segment->p_offset,
                                          segment->p_filesz, ELF_T_DYN);
    struct symbols_facts *facts = &symbols->facts;
    uint64_t strings = 0;
    bool is_program = false;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_STRTAB)
            strings = entry.d_un.d_ptr;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *text = string_at_address(symbols, strings + entry.d_un.d_val);
        if (entry.d_tag == DT_SONAME)
            facts->soname = text;
        else if (entry.d_tag == DT_NEEDED && text)
            ARRAY_PUSH(&symbols->needed, text);
        else if (entry.d_tag == DT_FLAGS_1)
            is_program = entry.d_un.d_val & DF_1_PIE;
    }
    facts->needed = symbols->needed.items;
    facts->needed_count = symbols->needed.count;
    return is_program;
}

/* Reads the program headers; `dynamic` is left alone if there is no dynamic section. */
static void read_segments(struct symbols *symbols, GElf_Phdr *dynamic)
{
    Elf *elf = symbols->file.elf;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD) {
            ARRAY_PUSH(&symbols->segments, segment);
            extend_range(&symbols->facts.image, segment.p_vaddr, segment.p_memsz);
        } else if (segment.p_type == PT_INTERP) {
            symbols->facts.interpreter = string_at_offset(elf, segment.p_offset);
        } else if (segment.p_type == PT_DYNAMIC) {
            *dynamic = segment;
        }
    }
    symbols->facts.image.start = page_start(symbols->facts.image.start);
}

static void find_code(struct symbols *symbols)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(symbols->file.elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            extend_range(&symbols->code, header.sh_addr, header.sh_size);
}

static struct error *read_facts(struct symbols *symbols)
{
    const char *path = symbols->original_path;
    GElf_Ehdr header;
    gelf_getehdr(symbols->file.elf, &header);
    if (header.e_type == ET_CORE)
        return error_format("%s is a core file, not a program; name the program first", path);
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return error_format("%s is an object file, not a program; link it first", path);

    GElf_Phdr dynamic = {0};
    read_segments(symbols, &dynamic);
    if (symbols->segments.count == 0)
        return error_format("%s is damaged: it has nothing to load; build or copy it again", path);
    bool is_program = dynamic.p_filesz > 0 && read_dynamic_section(symbols, &dynamic);
    find_code(symbols);

    struct symbols_facts *facts = &symbols->facts;
    facts->entry = header.e_entry;
    facts->is_static = !facts->interpreter && (is_program || header.e_type == ET_EXEC);
    return NULL;
}

/* Takes over `symbols`, whose file was opened with the outcome `error`. */
static struct error *finish_opening(struct symbols *symbols, struct error *error,
                                    struct symbols **result)
{
    error = error ?: read_facts(symbols);
    if (error) {
        symbols_close(symbols);
        return error;
    }
    *result = symbols;
    return NULL;
}

struct error *symbols_open_as(const char *path, const char *original_path, struct symbols **result)
{
    struct symbols *symbols = memory_allocate(sizeof *symbols);
    pthread_mutex_init(&symbols->lock, NULL);
    symbols->original_path = string_copy(original_path);
    return finish_opening(symbols, elf_file_open(&symbols->file, path, original_path), result);
}

struct error *symbols_open(const char *path, struct symbols **result)
{
    return symbols_open_as(path, path, result);
}

struct error *symbols_open_memory(const char *name, const void *image, size_t size,
                                  struct symbols **result)
{
    struct symbols *symbols = memory_allocate(sizeof *symbols);
    pthread_mutex_init(&symbols->lock, NULL);
    symbols->original_path = string_copy(name);
    symbols->image = memory_copy(image, size);
    return finish_opening(symbols, elf_file_open_memory(&symbols->file, name, symbols->image, size),
                          result);
}

struct error *symbols_open_vdso(const char *name, struct symbols **result)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives a number */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return error_format("this kernel has no vDSO");
    return symbols_open_memory(name, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                               result);
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    if (symbols->eh_frame)
        dwarf_cfi_end(symbols->eh_frame);
    free(symbols->eh_frame_ranges.items);
    name_index_deinit(&symbols->function_index);
    name_index_deinit(&symbols->data_index);
    table_deinit(&symbols->qualified_names);
    table_deinit(&symbols->trait_tables.by_address);
    ARRAY_DEINIT(&symbols->trait_tables.list);
    die_landmarks_deinit(&symbols->landmarks);
    units_deinit(&symbols->units);
    symbol_table_deinit(&symbols->table);
    pool_deinit(&symbols->pool);
    debug_files_deinit(&symbols->debug);
    elf_file_close(&symbols->file);
    ARRAY_DEINIT(&symbols->segments);
    ARRAY_DEINIT(&symbols->needed);
    ARRAY_DEINIT(&symbols->relocations);
    free(symbols->original_path);
    free(symbols->image);
    free(symbols);
}

void symbols_lock(struct symbols *symbols)
{
    pthread_mutex_lock(&symbols->lock);
}

void symbols_unlock(struct symbols *symbols)
{
    pthread_mutex_unlock(&symbols->lock);
}

const char *symbols_path(const struct symbols *symbols)
{
    return symbols->original_path;
}

const char *symbols_name(const struct symbols *symbols)
{
    return basename(symbols->original_path);
}

const struct symbols_facts *symbols_facts(const struct symbols *symbols)
{
    return &symbols->facts;
}

Elf *symbols_elf(const struct symbols *symbols)
{
    return symbols->file.elf;
}

const struct symbols_build_id *symbols_build_id(const struct symbols *symbols)
{
    return &symbols->file.build_id;
}

const struct symbols_build_id *symbols_identity(struct symbols *symbols)
{
    if (symbols->file.build_id.size > 0)
        return &symbols->file.build_id;
    if (symbols->identity.size == 0) {
        size_t size = 0;
        const Bytef *bytes = (const Bytef *)elf_rawfile(symbols->file.elf, &size);
        uint32_t digest[] = {(uint32_t)size, (uint32_t)crc32_z(0, bytes, size),
                             (uint32_t)adler32_z(1, bytes, size)};
        memcpy(symbols->identity.bytes, digest, sizeof digest);
        symbols->identity.size = sizeof digest;
    }
    return &symbols->identity;
}

bool symbols_build_id_equal(const struct symbols_build_id *a, const struct symbols_build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

void symbols_build_id_text(const struct symbols_build_id *id, char text[SYMBOLS_BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0; i < id->size; i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
}

bool symbols_build_id_parse(const char *text, struct symbols_build_id *id)
{
    for (id->size = 0; *text; text += 2) {
        if (id->size == SYMBOLS_BUILD_ID_CAPACITY || !isxdigit((unsigned char)text[0]) ||
            !isxdigit((unsigned char)text[1]))
            return false;
        id->bytes[id->size++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return true;
}

bool symbols_load_bias(const struct symbols *symbols, uint64_t start, uint64_t offset,
                       bool executable, uint64_t *bias)
{
    ARRAY_FOREACH(segment, &symbols->segments) {
        if ((executable && !(segment->p_flags & PF_X)) || offset < page_start(segment->p_offset) ||
            offset >= segment->p_offset + segment->p_filesz)
            continue;
        *bias = start - (segment->p_vaddr - segment->p_offset + offset);
        return true;
    }
    return false;
}

const uint8_t *symbols_bytes(const struct symbols *symbols, uint64_t address, size_t *available)
{
    size_t file_size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(symbols->file.elf, &file_size);
    ARRAY_FOREACH(segment, &symbols->segments) {
        uint64_t into = address - segment->p_vaddr;
        uint64_t offset = segment->p_offset + into;
        if (into >= segment->p_filesz || offset >= file_size)
            continue;
        *available = MIN(segment->p_filesz - into, file_size - offset);
        return bytes + offset;
    }
    return NULL;
}

bool symbols_decode(const struct symbols *symbols, uint64_t address, struct instruction *result)
{
    size_t available = 0;
    const uint8_t *bytes = symbols_bytes(symbols, address, &available);
    return bytes && instruction_decode(bytes, available, address, result);
}
