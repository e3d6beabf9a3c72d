/* From a file's XML to its tree of elements. */
#include "debugger/natvis/natvis_tree.h"

#include "common/file.h"
#include "common/text.h"

#include <expat.h>
#include <iconv.h>

/* The newest Expat deprecates XML_GetCurrentLineNumber, but Debian 13's lacks its successor. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { MOST_BYTES = 1 << 24, MOST_DEPTH = 64, NAMESPACE_END = '|' };

struct xml_reader {
    XML_Parser parser;
    struct natvis_file *file;
    struct natvis_element *open[MOST_DEPTH], *last_child[MOST_DEPTH];
    struct buffer texts[MOST_DEPTH];
    size_t depth;
    const char *refusal;
};

static const char *keep(struct xml_reader *reader, const char *text)
{
    return arena_adopt(&reader->file->memory, string_copy(text));
}

static void refuse(struct xml_reader *reader, const char *refusal)
{
    reader->refusal = refusal;
    XML_StopParser(reader->parser, false);
}

static void on_start(void *data, const char *name, const char **attributes)
{
    struct xml_reader *reader = data;
    struct arena *arena = &reader->file->memory;
    if (reader->depth == MOST_DEPTH)
        refuse(reader, "elements are nested over 64 levels deep");
    if (reader->refusal)
        return;
    size_t count = 0;
    while (attributes[count])
        count++;
    struct natvis_element *element = arena_allocate(arena, sizeof *element);
    const char *local = strrchr(name, NAMESPACE_END);
    *element = (struct natvis_element){
        .tag = keep(reader, local ? local + 1 : name),
        .attributes = arena_allocate(arena, (count + 1) * sizeof *attributes),
        .file = reader->file,
        .line = XML_GetCurrentLineNumber(reader->parser),
        .parent = reader->depth ? reader->open[reader->depth - 1] : NULL};
    for (size_t i = 0; i < count; i++)
        element->attributes[i] = keep(reader, attributes[i]);
    if (element->parent) {
        struct natvis_element **last = &reader->last_child[reader->depth - 1];
        *(*last ? &(*last)->next : &element->parent->first_child) = element;
        *last = element;
    } else {
        reader->file->root = element;
    }
    reader->last_child[reader->depth] = NULL;
    reader->open[reader->depth++] = element;
}

static void on_text(void *data, const char *text, int length)
{
    struct xml_reader *reader = data;
    if (reader->depth > 0)
        buffer_append(&reader->texts[reader->depth - 1], text, length);
}

static void on_end(void *data, UNUSED const char *name)
{
    struct xml_reader *reader = data;
    if (reader->refusal)
        return;
    reader->depth--;
    reader->open[reader->depth]->text =
        arena_adopt(&reader->file->memory, buffer_take(&reader->texts[reader->depth]));
}

static void on_doctype(void *data, UNUSED const char *name, UNUSED const char *system,
                       UNUSED const char *public, UNUSED int has_subset)
{
    refuse(data, "a Natvis file has no DOCTYPE");
}

/* Expat knows none of Windows' code pages. */
static int on_encoding(UNUSED void *data, const char *name, XML_Encoding *encoding)
{
    iconv_t converter = iconv_open("WCHAR_T", name);
    if ((intptr_t)converter == -1)
        return XML_STATUS_ERROR;
    for (size_t code = 0; code < COUNT_OF(encoding->map); code++) {
        char byte = (char)code, *in = &byte;
        wchar_t character = 0;
        char *out = (char *)&character;
        size_t in_left = 1, out_left = sizeof character;
        bool is_valid = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
        encoding->map[code] = is_valid ? character : -1;
    }
    iconv_close(converter);
    return XML_STATUS_OK;
}

/* An editor that saves in another encoding leaves the declaration as it was, so a byte-order mark
 * overrides that. */
static const char *marked_encoding(const char *bytes)
{
    if (text_starts_with(bytes, "\xff\xfe") || text_starts_with(bytes, "\xfe\xff"))
        return "UTF-16";
    return text_skip_byte_order_mark(bytes) != bytes ? "UTF-8" : NULL;
}

struct error *natvis_read(struct natvis_file *file)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(file->path, MOST_BYTES, &content));
    const char *bytes = buffer_string(&content);
    struct xml_reader reader = {.parser = XML_ParserCreateNS(marked_encoding(bytes), NAMESPACE_END),
                                .file = file};
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    XML_SetUnknownEncodingHandler(reader.parser, on_encoding, NULL);
    struct error *error = NULL;
    if (XML_Parse(reader.parser, bytes, (int)content.size, true) != XML_STATUS_OK) {
        enum XML_Error code = XML_GetErrorCode(reader.parser);
        error = error_of_kind(
            ERROR_USAGE, "%s:%lu: bad XML: %s%s", file->path,
            XML_GetCurrentLineNumber(reader.parser), reader.refusal ?: XML_ErrorString(code),
            code == XML_ERROR_INVALID_TOKEN ? "; write < as &lt; and & as &amp;" : "");
    } else if (strcmp(file->root->tag, "AutoVisualizer") != 0) {
        error = natvis_locate(file->root,
                              error_of_kind(ERROR_USAGE,
                                            "a Natvis file starts with <AutoVisualizer>, not <%s>",
                                            file->root->tag));
    }
    for (size_t i = 0; i < MOST_DEPTH; i++)
        buffer_deinit(&reader.texts[i]);
    XML_ParserFree(reader.parser);
    return error;
}

const char *natvis_attribute(const struct natvis_element *element, const char *name)
{
    for (const char **attribute = element->attributes; *attribute; attribute += 2)
        if (strcmp(*attribute, name) == 0)
            return attribute[1];
    return NULL;
}

const struct natvis_element *natvis_child(const struct natvis_element *element,
                                          enum natvis_kind kind)
{
    NATVIS_FOREACH(child, element)
    if (child->kind == kind)
        return child;
    return NULL;
}

struct error *natvis_locate(const struct natvis_element *element, struct error *error)
{
    return error_prefix(error, "%s:%lu", element->file->path, element->line);
}
