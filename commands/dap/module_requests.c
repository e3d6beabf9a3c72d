/* The modules of the current process, and their source files. A module's ID is its path. */
#include "commands/dap/adapter_state.h"

#include "common/symbols/source_file.h"
#include "engine/focus.h"
#include "engine/program_contents.h"

#include <inttypes.h>

static json_t *describe_module(const char *path, uint64_t start, uint64_t end)
{
    json_t *module = json_object();
    field_put_text(module, "id", path);
    field_put_text(module, "name", basename(path));
    field_put_text(module, "path", *path == '[' ? NULL : path);
    field_put_format(module, "addressRange", "0x%" PRIx64 "-0x%" PRIx64, start, end);
    return module;
}

static void tell(struct adapter *adapter, const char *reason, json_t *module)
{
    adapter_send_event(adapter, "module", json_pack("{sssO}", "reason", reason, "module", module));
}

/* The events say nothing of debug information, since looking for it would slow every start. */
void module_requests_update(struct adapter *adapter)
{
    AUTO_ARRAY module_extent_array loaded = {0};
    json_auto_t *before = adapter->modules;
    const char *id;
    json_t *module;
    adapter->modules = json_object();
    session_list_module_extents(adapter->session, &loaded);
    ARRAY_FOREACH(each, &loaded) {
        module = describe_module(each->path, each->start, each->end);
        field_put(adapter->modules, field_text(module, "id"), module);
    }
    json_object_foreach(before, id, module)
        if (!field_value(adapter->modules, id))
            tell(adapter, "removed", module);
    json_object_foreach(adapter->modules, id, module)
        if (!json_equal(module, field_value(before, id)))
            tell(adapter, field_value(before, id) ? "changed" : "new", module);
}

static struct error *list_modules(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    AUTO_ARRAY module_info_array modules = {0};
    size_t first = field_number(arguments, "startModule");
    size_t end = first + (field_number(arguments, "moduleCount") ?: INT32_MAX);
    json_t *list = field_put(body, "modules", json_array());
    if (session_program(adapter->session))
        TRY(session_list_modules(adapter->session, NULL, &modules));
    for (size_t index = first; index < MIN(end, modules.count); index++) {
        const struct module_info *info = &modules.items[index];
        json_t *module = describe_module(info->path, info->start, info->end);
        field_put_text(module, "symbolStatus",
                       info->has_debug_information ? "Debug information"
                       : info->is_readable         ? "Symbols only"
                                                   : "Unreadable");
        json_array_append_new(list, module);
    }
    field_put_number(body, "totalModules", (int64_t)modules.count);
    return NULL;
}

static struct error *list_sources(struct adapter *adapter, UNUSED const json_t *arguments,
                                  json_t *body)
{
    CLEANUP(string_array_deinit) string_array files = {0};
    json_t *list = field_put(body, "sources", json_array());
    if (session_program(adapter->session))
        TRY(session_list_files(adapter->session, NULL, &files));
    ARRAY_FOREACH(file, &files) {
        json_t *source = client_describe_source(adapter, *file);
        if (source)
            json_array_append_new(list, source);
    }
    return NULL;
}

/* No source has a `sourceReference`, but a client that cannot read a path may ask for its text. */
static struct error *read_source(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    AUTO_FREE char *path = NULL;
    AUTO_BUFFER struct buffer text = {0};
    TRY(client_path_of(adapter, field_value(arguments, "source"), &path));
    const struct source_file *source = session_source_file(adapter->session, path);
    if (!source)
        return error_of_kind(ERROR_NOT_FOUND, "cannot read the source file %s", path);
    for (int index = 0; index < source->line_count; index++)
        buffer_format(&text, "%s\n", source->lines[index]);
    field_put_bytes(body, "content", buffer_string(&text), text.size);
    return NULL;
}

static const struct request_type requests[] = {
    {"modules", "startModule?count moduleCount?count", .run = list_modules,
     .capabilities = "supportsModulesRequest"},
    {"loadedSources", "", .run = list_sources, .capabilities = "supportsLoadedSourcesRequest"},
    {"source", "source?object", .run = read_source},
    {0},
};
REQUEST_TABLE(requests);
