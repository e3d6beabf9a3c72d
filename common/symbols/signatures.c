/*
 * Signatures that are written with the source's own names for types.
 */
#include <inttypes.h>

#include "common/buffer.h"
#include "common/symbols/internal.h"
#include "common/symbols/spelling.h"

/* Bounds the work for a type whose parameters refer to itself. */
enum { MAX_SPELLED_ENTRIES = 1000 };

struct type_writer {
    struct symbols *symbols;
    unsigned entry_count;
};

static char *write_type(struct type_writer *writer, Dwarf_Die *type, const char *declarator);

static char *write_target(struct type_writer *writer, Dwarf_Die *die, const char *declarator)
{
    Dwarf_Die target;
    return die_reference(die, DW_AT_type, &target) ? write_type(writer, &target, declarator)
                                                   : string_format("void%s", declarator);
}

/* The bounds of an array, or the parameters of a function. */
static void write_suffixes(struct type_writer *writer, Dwarf_Die *type, struct buffer *out)
{
    bool is_function = dwarf_tag(type) == DW_TAG_subroutine_type;
    const char *separator = "";
    buffer_append_string(out, is_function ? "(" : "");
    DIE_FOREACH_CHILD(child, type) {
        if (!is_function) {
            buffer_format(
                out, "[%" PRIu64 "]",
                die_constant(&child, DW_AT_count, die_constant(&child, DW_AT_upper_bound, 0) + 1));
        } else if (!die_flag(&child, DW_AT_artificial)) {
            AUTO_FREE char *parameter = dwarf_tag(&child) == DW_TAG_formal_parameter
                                            ? write_target(writer, &child, "")
                                            : string_copy("...");
            buffer_format(out, "%s%s", separator, parameter);
            separator = ",";
        }
    }
    buffer_append_string(out, is_function ? ")" : "");
}

/* A class or enumeration that has no name is linked under that of its typedef. */
static bool names_its_target(Dwarf_Die *type_definition)
{
    Dwarf_Die target;
    return die_reference(type_definition, DW_AT_type, &target) && !dwarf_diename(&target) &&
           (die_is_class(dwarf_tag(&target)) || dwarf_tag(&target) == DW_TAG_enumeration_type);
}

static char *write_type(struct type_writer *writer, Dwarf_Die *type, const char *declarator)
{
    AUTO_BUFFER struct buffer outer = {0};
    Dwarf_Die class;
    int tag = ++writer->entry_count < MAX_SPELLED_ENTRIES ? dwarf_tag(type) : 0;
    const char *prefix = tag == DW_TAG_const_type                           ? " const"
                         : tag == DW_TAG_volatile_type                      ? " volatile"
                         : tag == DW_TAG_pointer_type                       ? "*"
                         : tag == DW_TAG_reference_type                     ? "&"
                         : tag == DW_TAG_rvalue_reference_type              ? "&&"
                         : tag == DW_TAG_typedef && !names_its_target(type) ? ""
                                                                            : NULL;
    if (prefix) {
        buffer_format(&outer, "%s%s", prefix, declarator);
    } else if (tag == DW_TAG_ptr_to_member_type &&
               die_reference(type, DW_AT_containing_type, &class)) {
        buffer_format(&outer, " %s::*%s", symbols_die_name(writer->symbols, &class), declarator);
    } else if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) {
        buffer_format(&outer, *declarator ? "(%s)" : "%s", declarator);
        write_suffixes(writer, type, &outer);
    } else {
        return string_format("%s%s", symbols_die_name(writer->symbols, type), declarator);
    }
    return write_target(writer, type, buffer_string(&outer));
}

char *spelling_of_die(struct symbols *symbols, Dwarf_Die *type)
{
    AUTO_FREE char *text = write_type(&(struct type_writer){.symbols = symbols}, type, "");
    return spelling_of_type(text, NULL, NULL);
}

struct type_name_search {
    struct symbols *symbols;
    const char *function;  /* whose classes and namespaces are searched */
    const char *component; /* the last of the name */
    char *result;
};

static bool take_type(const struct symbols_entry *entry, void *context)
{
    struct type_name_search *search = context;
    Dwarf_Die die = entry->die;
    if (spelling_names_instance(search->component, &die))
        search->result = spelling_of_die(search->symbols, &die);
    return search->result != NULL;
}

static bool search_scope(struct type_name_search *search, const char *scope, const char *name)
{
    AUTO_FREE char *whole =
        string_format("%s%s%.*s", scope, *scope ? "::" : "", (int)spelling_stem_length(name), name);
    return symbols_find_instances(search->symbols, whole, SYMBOLS_ENTRY_TYPE, take_type, search);
}

static char *resolve_type_name(const char *name, void *context)
{
    struct type_name_search search = *(struct type_name_search *)context;
    AUTO_FREE char *scope = string_copy(*name == ':' ? "" : search.function);
    name += strspn(name, ":");
    search.component = name + spelling_qualifier_length(name);
    search.component += strspn(search.component, ":");
    do
        scope[spelling_qualifier_length(scope)] = '\0';
    while (!search_scope(&search, scope, name) && *scope);
    if (!search.result)
        search_scope(&search, "std", name);
    return search.result;
}

bool symbols_function_matches(struct symbols *symbols, const char *full, const char *wanted)
{
    if (symbols_name_matches(full, wanted))
        return true;
    if (!strpbrk(wanted, "(<") || !name_matches_without_types(full, wanted))
        return false;
    struct type_name_search search = {.symbols = symbols, .function = full};
    AUTO_FREE char *resolved = spelling_of_name(wanted, resolve_type_name, &search);
    return symbols_name_matches(full, resolved);
}

bool symbols_visit_symbols(struct symbols *symbols,
                           bool (*visit)(const struct symbols_symbol *symbol, void *context),
                           void *context)
{
    struct symbol_table *table = symbol_table_load(symbols);
    ARRAY_FOREACH(entry, &table->list)
        if (visit(&entry->symbol, context))
            return true;
    return false;
}

bool symbols_function_symbol(struct symbols *symbols, uint64_t entry, struct symbols_symbol *result)
{
    struct table_symbol *found = symbol_table_code_at(symbols, entry);
    if (found)
        *result = found->symbol;
    return found && result->address == entry;
}
