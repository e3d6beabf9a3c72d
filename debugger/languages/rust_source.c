/* What decides how a value is passed, and is written only in the source: `extern "C"` on a function
 * and `#[repr(C)]` on a structure. */
#include "debugger/languages/rust.h"

#include "common/file.h"
#include "common/symbols/demangle.h"
#include "common/symbols/die.h"
#include "common/symbols/rust_entries.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "debugger/values/viewpoint.h"

#include <ctype.h>

enum { MOST_HEADING_LINES = 32 };

static const struct source_file *open_source(struct type *type, Dwarf_Die *die, const char *path)
{
    Dwarf_Die unit;
    if (!path || !type->symbols || !dwarf_diecu(die, &unit, NULL, NULL))
        return NULL;
    AUTO_FREE char *whole = path_join(die_string(&unit, DW_AT_comp_dir) ?: ".", path);
    return viewpoint_source(&(struct viewpoint){.types = type->pool}, type->symbols, whole);
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Where `keyword` stands in front of the name, whose generic arguments do not count; or NULL. */
static const char *find_item(const char *line, const char *keyword, const char *name)
{
    size_t length = strcspn(name, "<");
    const char *comment = strstr(line, "//");
    for (const char *at = line; (at = strstr(at, keyword)) && (!comment || at < comment); at++) {
        const char *next = at + strlen(keyword) + strspn(at + strlen(keyword), " \t");
        next += text_starts_with(next, "r#") ? strlen("r#") : 0;
        if ((at == line || !is_word_character(at[-1])) && strncmp(next, name, length) == 0 &&
            (*name == '$' || !is_word_character(next[length])))
            return at;
    }
    return NULL;
}

/* The attributes and qualifiers of the item at `keyword` in the line `index`: the text between the
 * previous item and the keyword, without blanks and line comments. */
static char *heading_of(const struct source_file *source, int index, const char *keyword)
{
    AUTO_BUFFER struct buffer heading = {0};
    for (int i = MAX(index - MOST_HEADING_LINES, 0); i <= index; i++) {
        const char *at = source->lines[i];
        for (; *at && at != keyword && !text_starts_with(at, "//"); at++) {
            if (strchr(";{}", *at))
                buffer_truncate(&heading, 0);
            else if (!isspace((unsigned char)*at))
                buffer_append_char(&heading, *at);
        }
    }
    return string_copy(buffer_string(&heading));
}

enum rust_abi rust_abi_of_text(const char *text)
{
    const char *word = strstr(text, "extern");
    if (!word)
        return RUST_ABI_RUST;
    word += strlen("extern") + strspn(word + strlen("extern"), " ");
    size_t length = *word == '"' ? strcspn(++word, "\"-") : strlen(word);
    return length == 0 || rust_is_in_list(word, length, "C system sysv64 cdecl") ? RUST_ABI_C
           : rust_is_in_list(word, length, "Rust")                               ? RUST_ABI_RUST
           : *word == '$'                                                        ? RUST_ABI_UNKNOWN
                                                                                 : RUST_ABI_OTHER;
}

enum rust_abi rust_abi_of_function(struct type *type, Dwarf_Die *function)
{
    Dwarf_Die origin = die_origin(function, true);
    const char *name = dwarf_diename(&origin) ?: "";
    if (die_language(&origin) != DW_LANG_Rust)
        return RUST_ABI_C;
    AUTO_FREE char *path = demangle(die_linked_name(&origin) ?: "", false);
    if (*name == '{' || (path && rust_is_library_name(path)))
        return RUST_ABI_RUST;
    const struct source_file *source =
        open_source(type, &origin, die_file_name(&origin, DW_AT_decl_file));
    int first = die_number(&origin, DW_AT_decl_line) - 1;
    for (int i = first; source && i >= 0 && i < MIN(first + 3, source->line_count); i++) {
        const char *line = source->lines[i];
        const char *keyword = find_item(line, "fn ", name) ?: find_item(line, "fn ", "$");
        if (!keyword && i == first && strstr(line, "derive("))
            return RUST_ABI_RUST;
        if (!keyword)
            continue;
        AUTO_FREE char *heading = heading_of(source, i, keyword);
        return rust_abi_of_text(strrchr(heading, ']') ?: heading);
    }
    return RUST_ABI_UNKNOWN;
}

static enum rust_abi layout_in_heading(const char *heading)
{
    for (const char *at = heading; (at = strstr(at, "repr(")); at++) {
        for (const char *hint = at + strlen("repr"); *hint && *hint != ']'; hint++)
            if (strchr("(,", *hint) && hint[1] == 'C' && !is_word_character(hint[2]))
                return strstr(heading, "cfg_attr(") ? RUST_ABI_UNKNOWN : RUST_ABI_C;
    }
    return strchr(heading, '$') ? RUST_ABI_UNKNOWN : RUST_ABI_RUST;
}

struct layout_search {
    struct type *type;
    ARRAY(const struct source_file *) searched;
    unsigned found; /* a bit for each `enum rust_abi` */
};

static void search_file(struct layout_search *search, const struct source_file *source)
{
    const char *name = dwarf_diename(&search->type->die) ?: "";
    ARRAY_FOREACH(searched, &search->searched)
        if (*searched == source)
            return;
    ARRAY_PUSH(&search->searched, source);
    for (int i = 0; i < source->line_count; i++) {
        const char *keyword = find_item(source->lines[i], "struct ", name);
        AUTO_FREE char *heading = keyword ? heading_of(source, i, keyword) : NULL;
        if (heading)
            search->found |= 1U << layout_in_heading(heading);
    }
}

/* The name of a unit is the crate's main file, "/@/", and a name for that part of the crate. */
static bool is_of_same_crate(Dwarf_Die *one, Dwarf_Die *other)
{
    const char *name = dwarf_diename(one) ?: "", *end = strstr(name, "/@/");
    return one->addr == other->addr ||
           (end && strncmp(name, dwarf_diename(other) ?: "", end - name + strlen("/@/")) == 0);
}

/* A type's entry names no file, so the search covers the files of the crate that uses the type. */
enum rust_abi rust_abi_of_structure(struct type *type)
{
    struct layout_search search = {.type = type};
    Dwarf_Die home, unit;
    Dwarf_Files *files;
    size_t count;
    if (rust_is_from_library(type))
        return text_starts_with(rust_full_name(type), "core::sync::atomic::") ? RUST_ABI_C
                                                                              : RUST_ABI_RUST;
    if (!dwarf_diecu(&type->die, &home, NULL, NULL))
        return RUST_ABI_UNKNOWN;
    for (Dwarf_CU *each = NULL;
         dwarf_get_units(dwarf_cu_getdwarf(home.cu), each, &each, NULL, NULL, &unit, NULL) == 0;) {
        if (!is_of_same_crate(&home, &unit) || dwarf_getsrcfiles(&unit, &files, &count) != 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            const struct source_file *source =
                open_source(type, &unit, dwarf_filesrc(files, i, NULL, NULL));
            if (source)
                search_file(&search, source);
        }
    }
    ARRAY_DEINIT(&search.searched);
    return __builtin_popcount(search.found) == 1 ? (enum rust_abi)__builtin_ctz(search.found)
                                                 : RUST_ABI_UNKNOWN;
}
