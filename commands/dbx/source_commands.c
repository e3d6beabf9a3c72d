/* use, make and gdb's words for the folders that hold sources and programs. */
#include "commands/dbx/dbx.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "common/file.h"
#include "common/symbols/source_file.h"
#include "engine/focus.h"
#include "engine/running.h"

#include <errno.h>

/* Each word may hold several folders between colons. The first that is named is searched first. */
static struct error *add_folders(struct source_files *sources, const struct invocation *call)
{
    CLEANUP(string_array_deinit) string_array folders = {0};
    for (int index = 1; index < call->argc; index++) {
        AUTO_FREE char *copy = string_copy(call->argv[index]);
        for (char *rest = copy, *name; (name = strsep(&rest, ":"));)
            if (*name && !*ARRAY_PUSH(&folders, realpath(name, NULL)))
                return error_system(errno, "cannot use the folder %s", name);
    }
    for (size_t index = folders.count; index-- > 0;)
        source_files_add_folder(sources, folders.items[index]);
    return NULL;
}

static struct error *run_use(struct shell *shell, const struct invocation *call)
{
    struct source_files *sources = session_sources(session_of(shell));
    const char *folder;
    if (call->argc == 2 && strcmp(call->argv[1], "-") == 0)
        source_files_forget_folders(sources);
    else if (call->argc > 1)
        return add_folders(sources, call);
    result_list("folders");
    for (size_t index = 0; (folder = source_files_folder(sources, index)); index++) {
        result_text("folders", folder);
        terminal_print(stdout, "%s\n", folder);
    }
    return NULL;
}

static struct error *run_directory(struct shell *shell, const struct invocation *call)
{
    return dbx_run_formatted(shell, "use %s", *call->text ? call->text : "-");
}

static struct error *run_path(struct shell *shell, const struct invocation *call)
{
    AUTO_BUFFER struct buffer path = {0};
    const char *old = launch_variable(session_launch(session_of(shell)), "PATH");
    for (int index = 1; index < call->argc; index++)
        buffer_format(&path, "%s%s", index > 1 ? ":" : "", call->argv[index]);
    if (old && *old)
        buffer_format(&path, ":%s", old);
    return shell_run_words(shell, 3, (char *[]){"setenv", "PATH", (char *)buffer_string(&path)});
}

static struct error *run_make(struct shell *shell, const struct invocation *call)
{
    return dbx_run_formatted(shell, "sh make %s", call->text);
}

static const struct command commands[] = {
    {
        .name = "use",
        .arguments = "[FOLDER... | -]",
        .summary = "Look in more folders for sources that are not where they were compiled",
        .help = "Alone it lists the folders; - forgets them.",
        .example = "use ~/src/project",
        .run = run_use,
        .complete = completion_files,
    },
    {
        .name = "make",
        .arguments = "[ARGUMENT...]",
        .summary = "The same as \"sh make\"",
        .example = "make -j4",
        .flags = COMMAND_OWNS_OPERATORS | COMMAND_FOR_SYSTEM,
        .run = run_make,
    },
    {0},
};

static const struct dbx_family family = {.title = "Source", .order = 47, .commands = commands};
DBX_FAMILY(family);

static const struct command gdb_commands[] = {
    {
        .name = "directory",
        .arguments = "[FOLDER...]",
        .summary = "The same as \"use\"; alone, \"use -\"",
        .example = "directory ~/src/project",
        .run = run_directory,
        .complete = completion_files,
    },
    {
        .name = "path",
        .arguments = "FOLDER...",
        .summary = "Put folders at the start of the program's PATH",
        .example = "path /opt/tools/bin",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_path,
        .complete = completion_files,
    },
    {0},
};

static const struct dbx_family gdb_family = {
    .title = "gdb's words", .order = 86, .commands = gdb_commands};
DBX_FAMILY(gdb_family);
