#include "analyzer/export/gprofng/code.h"

#include "common/file.h"
#include "common/symbols/symbols.h"
#include "common/text.h"

#include <errno.h>
#include <gelf.h>

enum {
    OBJECT_SHIFT = 36,
    FUNCTION_BYTES = 16, /* of a function that is in no file; these lie below the first object */
    FRAMEINFO_KIND = 11,
    NATIVE_STACK = 1,
    DEEPEST_STACK = 2000, /* a record must fit in one of the reader's 16 KB blocks */
};

#define TRUNCATED_STACK_MARK ((uint64_t)-2)

void gprofng_put_xml_text(FILE *output, const char *text)
{
    AUTO_FREE char *safe = text_safe(text);
    for (const char *next = safe; *next; next++) {
        static const char special[] = "&<>\"";
        static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
        const char *found = strchr(special, *next);
        if (found)
            fputs(entities[found - special], output);
        else
            putc(*next, output);
    }
}

static bool has_file(const struct load_object *object)
{
    return object->symbols && object->path[0] == '/';
}

static uint64_t function_address(uint32_t function)
{
    return ((uint64_t)function + 0x10000) * FUNCTION_BYTES;
}

static uint64_t address_of(const struct stacks *stacks, uint32_t stack)
{
    const struct code_frame *frame = stacks_frame(stacks, stack);
    uint64_t object = stacks_function(stacks, stack)->object;
    return has_file(&stacks->objects.items[object]) ? (object << OBJECT_SHIFT) + frame->address
                                                    : function_address(frame->function);
}

void gprofng_put_stack(FILE *output, const struct stacks *stacks, uint32_t stack)
{
    struct {
        uint16_t size, kind;
        uint32_t head_size;
        uint64_t id;
        uint32_t stack_size, stack_kind;
        uint64_t stack_id;
        uint64_t addresses[DEEPEST_STACK + 1];
    } record = {.kind = FRAMEINFO_KIND,
                .head_size = 16,
                .id = stack + 1,
                .stack_kind = NATIVE_STACK,
                .stack_id = stack + 1};
    size_t count = 0;
    for (; stack != ROOT_STACK && count < DEEPEST_STACK; stack = stacks->stacks.items[stack].parent)
        if (!stacks_frame(stacks, stack)->is_inlined)
            record.addresses[count++] = address_of(stacks, stack);
    if (stack != ROOT_STACK)
        record.addresses[count++] = TRUNCATED_STACK_MARK;
    record.stack_size = (uint32_t)(16 + count * sizeof *record.addresses);
    record.size = (uint16_t)(record.head_size + record.stack_size);
    fwrite(&record, 1, record.size, output);
}

/* The file's name, and a CRC-64 of its folder in base 64. */
static char *archive_name(const char *path)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    const char *name = basename(path);
    uint64_t crc = 0;
    for (const char *next = path; next < name; next++) {
        crc ^= (uint64_t)(unsigned char)*next << 56;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 63 ? 0x807 : 0);
    }
    char hash[12] = {0};
    for (size_t i = 0; i + 1 < sizeof hash; i++, crc >>= 6)
        hash[i] = digits[crc % 64];
    return string_format("%s_%s", name, hash);
}

/* The file at the object's path may have been rebuilt since; this is the one that ran. */
static struct error *archive(const struct load_object *object, const char *folder)
{
    AUTO_FREE char *name = archive_name(object->path);
    AUTO_FREE char *archives = path_join(folder, "archives"), *path = path_join(archives, name);
    TRY(folder_create(archives, 0777));
    FILE *copy = fopen(path, "we");
    if (!copy)
        return error_system(errno, "cannot create %s", path);
    size_t size = 0;
    const char *bytes = elf_rawfile(symbols_elf(object->symbols), &size);
    if (bytes)
        fwrite(bytes, 1, size, copy);
    return file_close_written(copy, path);
}

static void put_segments(FILE *output, const struct load_object *object, uint64_t base)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(symbols_elf(object->symbols), i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        fprintf(output,
                "<event kind=\"map\" object=\"segment\" tstamp=\"0.000000000\" vaddr=\"0x%lx\" "
                "size=\"%lu\" foffset=\"0x%lx\" modes=\"0x5\" name=\"",
                base + segment.p_vaddr, segment.p_memsz, segment.p_offset);
        gprofng_put_xml_text(output, object->path);
        fputs("\"/>\n", output);
    }
}

struct error *gprofng_put_map(FILE *output, const struct stacks *stacks, const char *folder)
{
    for (uint64_t number = 0; number < stacks->objects.count; number++) {
        const struct load_object *object = &stacks->objects.items[number];
        if (has_file(object)) {
            put_segments(output, object, number << OBJECT_SHIFT);
            TRY(archive(object, folder));
        }
    }
    for (uint32_t number = TOTAL_FUNCTION + 1; number < stacks->functions.count; number++) {
        const struct function *function = &stacks->functions.items[number];
        if (has_file(&stacks->objects.items[function->object]))
            continue;
        fprintf(output,
                "<event kind=\"map\" object=\"function\" tstamp=\"0.000000000\" "
                "vaddr=\"0x%lx\" size=\"%d\" name=\"",
                function_address(number), FUNCTION_BYTES);
        gprofng_put_xml_text(output, function->name);
        fputs("\"/>\n", output);
    }
    return NULL;
}
