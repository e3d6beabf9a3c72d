#include "engine/code_places.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "engine/machine_state.h"
#include "engine/session_state.h"

#include <dwarf.h>

static struct module *module_with_symbols(const struct session *session, uint64_t address)
{
    const struct process *process = debugger_process(session->debugger);
    struct module *module = process ? process_module_at(process, address) : NULL;
    return module_symbols(module) ? module : NULL;
}

struct source_position session_line_at(struct session *session, uint64_t address)
{
    struct module *module = module_with_symbols(session, address);
    struct symbols_line line;
    if (!module || !symbols_line_at(module_symbols(module), address - module->bias, &line) ||
        line.line == 0)
        return (struct source_position){0};
    return (struct source_position){line.file, line.line};
}

uint64_t session_function_start(struct session *session, uint64_t address)
{
    struct module *module = module_with_symbols(session, address);
    struct symbols_range range;
    if (!module)
        return 0;
    symbols_code_at(module_symbols(module), address - module->bias, &range);
    return range.start + module->bias;
}

struct error *session_find_function_in(struct session *session, const char *file, const char *name,
                                       struct source_position *result)
{
    struct scope scope;
    struct symbols_frame place;
    TRY(session_need_program(session));
    if (!scope_find_function(debugger_process(session->debugger), file, name, &scope) ||
        !scope_function(&scope, &place))
        return error_of_kind(ERROR_NOT_FOUND, "there is no function %s in %s", name, file);
    *result = (struct source_position){place.function->file, place.function->line};
    return NULL;
}

struct file_naming {
    const char *path, *tail;
};

static void tell_apart(const char *other, void *context)
{
    struct file_naming *naming = context;
    naming->tail = symbols_distinct_tail(naming->path, naming->tail, other);
}

const char *session_shortest_file_name(struct session *session, const char *path)
{
    const struct process *process = debugger_process(session->debugger);
    struct file_naming naming = {path, basename(path)};
    for (struct module *module = process ? process->modules : NULL; module; module = module->next)
        if ((module == process->modules || !module_is_system(module)) &&
            module_searchable_symbols(module))
            symbols_visit_files(module_symbols(module), basename(path), tell_apart, &naming);
    return naming.tail;
}

static bool is_on_line(struct symbols *symbols, uint64_t address, const struct symbols_line *line,
                       struct symbols_line *row)
{
    return symbols_line_at(symbols, address, row) && row->file == line->file &&
           row->line == line->line && row->range.end > address;
}

bool session_line_code_at(struct session *session, uint64_t address, struct line_code *result)
{
    struct module *module = module_with_symbols(session, address);
    struct symbols *symbols = module_symbols(module);
    struct symbols_line line, row;
    struct symbols_range function;
    if (!module || !symbols_line_at(symbols, address - module->bias, &line) || line.line == 0)
        return false;
    symbols_code_at(symbols, address - module->bias, &function);
    while (line.range.start > function.start &&
           is_on_line(symbols, line.range.start - 1, &line, &row))
        line.range.start = row.range.start;
    while (line.range.end < function.end && is_on_line(symbols, line.range.end, &line, &row))
        line.range.end = row.range.end;
    *result = (struct line_code){
        {line.file, line.line}, module->bias + line.range.start, module->bias + line.range.end};
    return true;
}

void session_find_line_code(struct session *session, struct source_position line,
                            line_code_array *result)
{
    const struct process *process = debugger_process(session->debugger);
    for (struct module *module = process ? process->modules : NULL; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        AUTO_FREE struct symbols_place *places = NULL;
        size_t count = symbols ? symbols_find_line(symbols, line.file, line.line, &places) : 0;
        for (const struct symbols_place *place = places; count--; place++) {
            struct line_code code;
            /* The place of a function's first line lies past its prologue. */
            bool is_entry = !place->is_inlined &&
                            session_line_code_at(session, module->bias + place->entry, &code) &&
                            code.source.file == place->file && code.source.line >= line.line &&
                            code.source.line <= place->line;
            if (!is_entry && !session_line_code_at(session, module->bias + place->address, &code))
                continue;
            if (!is_entry)
                code.source = (struct source_position){place->file, place->line};
            ARRAY_PUSH(result, code);
        }
    }
}

const char *session_file_producer(struct session *session, const char *path)
{
    struct process *process = debugger_process(session->debugger);
    struct scope scope = focus_scope(session);
    struct symbols_frame frame;
    Dwarf_Die unit;
    bool is_current = scope_function(&scope, &frame) && frame.file && !strcmp(frame.file, path);
    if (!process || !(is_current || scope_find_file(process, path, &scope)) ||
        !module_symbols(scope.module) ||
        !symbols_unit_at(module_symbols(scope.module), scope.address - scope.module->bias, &unit))
        return NULL;
    return die_string(&unit, DW_AT_producer);
}

/* NULL for a function that is known to have no source. Behind a stub, that is not known. */
static char *name_callee(struct session *session, uint64_t address)
{
    char *name = session_address_name(session, address);
    if (name && text_ends_with(name, "@plt"))
        *strrchr(name, '@') = '\0';
    else if (session_function_start(session, address) != address ||
             !session_line_at(session, address).file)
        free(TAKE(name));
    return name;
}

struct error *session_calls_ahead(struct session *session, struct frame_handle handle,
                                  string_array *names)
{
    const struct frame *frame;
    struct instruction each;
    struct line_code line;
    TRY(frames_find(session, handle, &frame));
    if (frame->index > 0 || !session_line_code_at(session, frame->pc, &line))
        return NULL;
    for (uint64_t at = frame->pc; at < line.end && session_disassemble(session, at, &each);
         at += each.size) {
        AUTO_FREE char *name =
            each.kind == INSTRUCTION_CALL && each.target ? name_callee(session, each.target) : NULL;
        ARRAY_FOREACH(known, names)
            if (name && strcmp(*known, name) == 0)
                free(TAKE(name));
        if (name)
            ARRAY_PUSH(names, TAKE(name));
    }
    return NULL;
}
