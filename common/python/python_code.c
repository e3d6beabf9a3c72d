/* Reads the names and the table of lines of a code object. */
#include "common/macros.h"
#include "common/python/python_reader.h"

enum { LONGEST_LINE_TABLE = 1 << 26, PIECE_BYTES = 64 };

static inline bool find_characters(const struct python_reader *reader, uint64_t text,
                                   struct python_characters *characters)
{
    enum { WIDTH_MASK = 7, IS_COMPACT = 8, IS_ASCII = 16 };
    const struct python_interpreter *python = reader->interpreter;
    uint32_t state;
    if (!text || !python_read(reader, text + python->layout.text_state, &state, sizeof state))
        return false;
    state >>= python->is_free_threaded && python->minor >= 14 ? 8 : 2;
    uint64_t address = text + python->layout.text_ascii_data;
    if (!(state & IS_COMPACT) || !(state & IS_ASCII))
        address += python->minor >= 12 ? 16 : 24;
    *characters = (struct python_characters){
        .address = state & IS_COMPACT ? address : python_word(reader, address),
        .count = python_word(reader, text + python->layout.text_length),
        .width = state & WIDTH_MASK};
    return characters->address &&
           (characters->width == 1 || characters->width == 2 || characters->width == 4);
}

bool python_find_characters(const struct python_reader *reader, uint64_t text,
                            struct python_characters *characters)
{
    return find_characters(reader, text, characters);
}

/* Returns the number of bytes, at most four. */
static size_t encode(uint32_t character, char *into)
{
    enum { ESCAPED_BYTES = 0xdc80 };
    if (character < 0x80 || character - ESCAPED_BYTES < 0x80) {
        *into = (char)character;
        return 1;
    }
    size_t size = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        into[i] = (char)(0x80 | (character & 0x3f));
    *into = (char)(0xff00 >> size | character);
    return size;
}

bool python_read_text(const struct python_reader *reader, uint64_t text, char *into, size_t size)
{
    struct python_characters characters;
    uint8_t piece[PIECE_BYTES];
    size_t length = 0;
    *into = '\0';
    if (!find_characters(reader, text, &characters))
        return false;
    size_t byte_count = MIN(characters.count, size) * characters.width;
    for (size_t at = 0; at < byte_count; at += characters.width) {
        if (at % sizeof piece == 0 && !python_read(reader, characters.address + at, piece,
                                                   MIN(sizeof piece, byte_count - at)))
            return false;
        uint32_t character = 0;
        char encoded[4];
        memcpy(&character, piece + at % sizeof piece, characters.width);
        size_t encoded_size = encode(character, encoded);
        if (length + encoded_size >= size)
            break;
        memcpy(into + length, encoded, encoded_size);
        length += encoded_size;
        into[length] = '\0';
    }
    return true;
}

static inline uint32_t first_line_of(const struct python_reader *reader, uint64_t code)
{
    int32_t line = 0;
    python_read(reader, code + reader->interpreter->layout.code_first_line, &line, sizeof line);
    return (uint32_t)MAX(line, 0);
}

bool python_read_function(const struct python_reader *reader, uint64_t code,
                          struct python_function *function)
{
    const struct python_layout *layout = &reader->interpreter->layout;
    function->first_line = first_line_of(reader, code);
    return python_read_text(reader, python_word(reader, code + layout->code_name), function->name,
                            sizeof function->name) &&
           python_read_text(reader, python_word(reader, code + layout->code_file), function->file,
                            sizeof function->file);
}

bool python_code_is_internal(const struct python_reader *reader, uint64_t code)
{
    const struct python_layout *layout = &reader->interpreter->layout;
    return first_line_of(reader, code) == 0 && python_word(reader, code + layout->code_name) ==
                                                   python_word(reader, code + layout->code_file);
}

/* Reads a table of lines in pieces. */
struct python_line_table {
    const struct python_reader *reader;
    uint64_t address, size, position;
    uint8_t piece[PIECE_BYTES];
};

static inline void open_lines(struct python_line_table *table, const struct python_reader *reader,
                              uint64_t code)
{
    const struct python_layout *layout = &reader->interpreter->layout;
    uint64_t bytes = python_word(reader, code + layout->code_lines);
    table->reader = reader;
    table->address = bytes + layout->bytes_data;
    table->size =
        bytes ? MIN(python_word(reader, bytes + layout->bytes_size), LONGEST_LINE_TABLE) : 0;
    table->position = 0;
}

/* Negative at the end. */
static int next_byte(struct python_line_table *table)
{
    size_t index = table->position % sizeof table->piece;
    if (table->position >= table->size ||
        (index == 0 && !python_read(table->reader, table->address + table->position, table->piece,
                                    MIN(sizeof table->piece, table->size - table->position))))
        return -1;
    table->position++;
    return table->piece[index];
}

/* 3.10 has pairs: the size of a range of instructions, and the change of line at its start. */
static int64_t search_pairs(struct python_line_table *table, int64_t line, int64_t offset)
{
    for (int64_t end = 0; end <= offset;) {
        int size = next_byte(table), change = next_byte(table);
        if (change < 0)
            return 0;
        end += size;
        line += (int8_t)change == INT8_MIN ? 0 : (int8_t)change;
    }
    return line;
}

/* Six bits in each byte, the lowest first. The lowest bit of all is the sign. */
static int64_t next_signed(struct python_line_table *table)
{
    uint64_t value = 0;
    for (int shift = 0, byte = 64; shift < 36 && byte >= 64; shift += 6) {
        byte = next_byte(table);
        value |= (uint64_t)(byte & 63) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11, the only byte of an entry with the top bit set is its first. That holds its form and
 * how many instructions it covers. */
static int64_t search_entries(struct python_line_table *table, int64_t line, int64_t offset)
{
    enum { SAME_LINE = 10, TWO_LINES_ON = 12, NO_COLUMNS = 13, LONG_FORM = 14 };
    for (int64_t end = 0; end <= offset;) {
        int first = next_byte(table), form = first >> 3 & 15;
        if (first < 0)
            return 0;
        if (first < 0x80)
            continue;
        end += 2 * (int64_t)((first & 7) + 1);
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += next_signed(table);
        else if (form > SAME_LINE && form <= TWO_LINES_ON)
            line += form - SAME_LINE;
    }
    return line;
}

uint32_t python_code_line(const struct python_reader *reader, uint64_t code, int64_t offset)
{
    struct python_line_table table;
    open_lines(&table, reader, code);
    int64_t line = first_line_of(reader, code);
    line = reader->interpreter->minor == 10 ? search_pairs(&table, line, offset)
                                            : search_entries(&table, line, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* A header of at least eight bytes must precede the bytes, which are read in whole words. */
static inline uint64_t mix_bytes(const struct python_reader *reader, uint64_t hash,
                                 uint64_t address, uint64_t size)
{
    uint64_t at = 0;
    for (; at + sizeof hash <= size; at += sizeof hash)
        hash = mix(hash, python_word(reader, address + at));
    uint64_t rest = 0;
    if (at < size)
        rest = python_word(reader, address + size - sizeof rest) >> 8 * (at + sizeof rest - size);
    return mix(hash, rest ^ size << 56);
}

static inline __attribute__((always_inline)) uint64_t fingerprint(struct python_reader reader,
                                                                  uint64_t code)
{
    enum { TABLE_BYTES = 256 }; /* of a longer table, the size stands for the remainder */
    const struct python_layout *layout = &reader.interpreter->layout;
    struct python_characters name, file;
    struct python_line_table lines;
    if (!find_characters(&reader, python_word(&reader, code + layout->code_name), &name) ||
        !find_characters(&reader, python_word(&reader, code + layout->code_file), &file))
        return 0;
    open_lines(&lines, &reader, code);
    uint64_t of_name = mix_bytes(&reader, first_line_of(&reader, code), name.address,
                                 MIN(name.count, PYTHON_NAME_SIZE) * name.width);
    uint64_t of_file =
        mix_bytes(&reader, 0, file.address, MIN(file.count, PYTHON_FILE_SIZE) * file.width);
    uint64_t of_lines = mix_bytes(&reader, lines.size, lines.address, MIN(lines.size, TABLE_BYTES));
    return mix(mix(mix(0, of_name), of_file), of_lines) | 1;
}

uint64_t python_code_fingerprint(const struct python_reader *reader, uint64_t code)
{
    if (reader->read)
        return fingerprint(*reader, code);
    return fingerprint((struct python_reader){.interpreter = reader->interpreter}, code);
}

/* A later and shorter string at the same address is still in a block that reaches this far. */
static uint64_t last_word_of(const struct python_reader *reader, uint64_t text, uint64_t otherwise)
{
    enum { LARGEST_POOLED = 512 };
    struct python_characters characters;
    if (!find_characters(reader, text, &characters))
        return otherwise;
    uint64_t end = characters.address + characters.count * characters.width;
    return end - text < LARGEST_POOLED ? end - sizeof(uint64_t) : otherwise;
}

void python_code_stamp(const struct python_interpreter *interpreter, uint64_t code,
                       struct python_code_stamp *stamp)
{
    const struct python_reader own = {.interpreter = interpreter};
    const struct python_layout *layout = &interpreter->layout;
    uint64_t name = code + layout->code_name, file = code + layout->code_file;
    stamp->name_end = last_word_of(&own, python_word(&own, name), name);
    stamp->file_end = last_word_of(&own, python_word(&own, file), file);
    stamp->of_code = python_stamp_of_code(layout, code);
    stamp->of_ends = python_stamp_of_ends(stamp);
}
