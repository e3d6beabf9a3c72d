/* natvis. */
#include "commands/dbx/completers.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "engine/user_views.h"

static void list_files(const struct session *session)
{
    struct natvis_summary file;
    size_t index = 0;
    result_list("natvis_files");
    for (; session_view_file(session, index, &file); index++) {
        RESULT_ITEM("natvis_files");
        result_text("file", file.path);
        result_texts("types", file.names);
        result_texts("problems", file.problems);
        terminal_print(stdout, "%s: %zu view%s\n", file.path, file.names->count,
                       file.names->count == 1 ? "" : "s");
        ARRAY_FOREACH(name, file.names)
            terminal_print(stdout, "    %s\n", *name);
        ARRAY_FOREACH(problem, file.problems)
            terminal_print(stdout, "    not used: %s\n", *problem);
    }
    if (index == 0)
        puts("(no Natvis files)");
}

static struct error *run_natvis(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    bool unloads = call->argc > 1 && strcmp(call->argv[1], "-d") == 0;
    if (call->argc == 1)
        list_files(session);
    if (unloads && call->argc == 2)
        return command_usage_error(call->command);
    for (size_t i = 1 + unloads; i < (size_t)call->argc; i++)
        TRY((unloads ? session_unload_views : session_load_views)(session, call->argv[i]));
    return NULL;
}

static const struct command commands[] = {
    {
        .name = "natvis",
        .arguments = "[[-d] FILE...]",
        .summary = "Load views of your own types, or list those loaded",
        .help = "A file is in Visual Studio's Natvis format; see cdbx-views(7). Loading it again\n"
                "replaces it, and -d unloads it. `print +p` shows a value without any view.",
        .example = "natvis third_party/imgui/misc/debuggers/imgui.natvis",
        .run = run_natvis,
        .complete = completion_files,
    },
    {0},
};

static const struct dbx_family family = {.title = "Data", .order = 43, .commands = commands};
DBX_FAMILY(family);
