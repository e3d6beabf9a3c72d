#include "engine/inventory.h"

#include "common/file.h"
#include "common/symbols/names.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "engine/session_state.h"

static void add_threads(const struct session *session, const struct process *process, int number,
                        thread_identity_array *result)
{
    const struct thread *current =
        session_state(session) == SESSION_RUNNING ? NULL : debugger_thread(session->debugger);
    for (size_t index = 0; index < process->thread_count; index++) {
        const struct thread *thread = process->threads[index];
        if (!thread->exit_announced || thread == current)
            ARRAY_PUSH(result, (struct thread_identity){number, thread->number, thread->tid});
    }
}

void session_list_threads(const struct session *session, thread_identity_array *result)
{
    if (session_state(session) == SESSION_CORE)
        add_threads(session, debugger_process(session->debugger), 0, result);
    else
        DEBUGGER_FOREACH_PROCESS(process, session->debugger)
            add_threads(session, process, process->number, result);
}

void session_list_module_extents(const struct session *session, module_extent_array *result)
{
    const struct process *process = debugger_process(session->debugger);
    for (struct module *module = process ? process->modules : NULL; module; module = module->next)
        ARRAY_PUSH(result, (struct module_extent){module->path, module->start, module->end});
}

struct source_search {
    const struct source_files *files;
    struct source_naming *naming;
    const char *last_part;
};

static void consider_source(const char *name, void *context)
{
    const struct source_search *search = context;
    struct source_naming *naming = search->naming;
    if (naming->is_found || name == naming->namesake ||
        strcmp(basename(name), search->last_part) != 0)
        return;
    AUTO_FREE char *place = source_files_locate(search->files, name);
    naming->is_found = strcmp(name, naming->path) == 0 || path_is_same_file(place, naming->path);
    naming->namesake = naming->is_found ? NULL : name;
    if (naming->is_found) {
        free(naming->name);
        naming->name = string_copy(name);
    }
}

static void search_module(struct symbols *symbols, struct source_search search)
{
    AUTO_FREE char *resolved = realpath(search.naming->path, NULL);
    symbols_visit_files(symbols, search.last_part, consider_source, &search);
    if (search.naming->is_found || !resolved || strcmp(basename(resolved), search.last_part) == 0)
        return;
    search.last_part = basename(resolved);
    symbols_visit_files(symbols, search.last_part, consider_source, &search);
}

static void search_process(const struct process *process, struct source_search search)
{
    for (struct module *module = process->modules; module && !search.naming->is_found;
         module = module->next) {
        struct symbols *symbols = module == process->modules || !module_is_system(module)
                                      ? module_searchable_symbols(module)
                                      : NULL;
        if (symbols && (*table_insert(&search.naming->searched, (uintptr_t)symbols))++ == 0)
            search_module(symbols, search);
    }
}

/* For a file that no module has yet: the path under the newest map that leads to it. */
static char *unmap(const struct source_files *files, const char *path)
{
    const struct source_path_map *maps;
    for (size_t index = source_files_maps(files, &maps); index-- > 0;) {
        size_t length = strlen(maps[index].to);
        if (text_starts_with(path, maps[index].to) && path[length] == '/')
            return path_join(maps[index].from, path + length + 1);
    }
    return string_copy(path);
}

void session_name_source(struct session *session, struct source_naming *naming)
{
    const struct process *current = debugger_process(session->debugger);
    struct source_search search = {session->sources, naming, basename(naming->path)};
    naming->name = naming->name ?: unmap(session->sources, naming->path);
    if (current)
        search_process(current, search);
    DEBUGGER_FOREACH_PROCESS(process, session->debugger)
        search_process(process, search);
}

void source_naming_deinit(struct source_naming *naming)
{
    free(naming->path);
    free(naming->name);
    table_deinit(&naming->searched);
}
