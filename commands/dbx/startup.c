#include "commands/dbx/startup.h"

#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/file.h"
#include "common/text.h"

#include <unistd.h>

#define LOCAL_FILE ".dbxrc"

struct trusted_folder {
    char *path;
    bool with_subfolders;
};

typedef ARRAY(struct trusted_folder) trusted_folder_array;

static const struct dbx_family family;

static bool is_trusted(const trusted_folder_array *folders, const char *folder)
{
    ARRAY_FOREACH(trusted, folders) {
        AUTO_FREE char *inside =
            string_format("%s/", strcmp(trusted->path, "/") ? trusted->path : "");

        if (strcmp(folder, trusted->path) == 0 ||
            (trusted->with_subfolders && text_starts_with(folder, inside)))
            return true;
    }
    return false;
}

static struct error *read_local_file(struct dbx *dbx, char *folder)
{
    if (is_trusted(dbx_state(dbx, &family), folder)) {
        AUTO_FREE char *path = path_join(folder, LOCAL_FILE);

        return shell_run_file(dbx->shell, path);
    }

    AUTO_FREE char *quoted = words_quote(1, &folder);
    terminal_note("./.dbxrc was not run; to allow it, add the line \"trust %s\" to ~/.dbxrc",
                  quoted);
    return NULL;
}

struct error *startup_read_files(struct dbx *dbx, const char *replacement)
{
    const char *home = getenv("HOME");
    AUTO_FREE char *usual = home && *home ? path_join(home, LOCAL_FILE) : NULL;
    AUTO_FREE char *folder = realpath(".", NULL);
    bool has_local = folder && access(LOCAL_FILE, F_OK) == 0 &&
                     !(usual && path_is_same_file(LOCAL_FILE, usual)) &&
                     !(replacement && path_is_same_file(LOCAL_FILE, replacement));

    RESULT_COMMANDS(RESULT_AS_EVENTS);
    if (replacement || (usual && access(usual, F_OK) == 0))
        TRY(shell_run_file(dbx->shell, replacement ?: usual));
    return has_local ? read_local_file(dbx, folder) : NULL;
}

static struct error *run_trust(struct shell *shell, const struct invocation *call)
{
    trusted_folder_array *folders = dbx_state(dbx_of(shell), &family);
    bool with_subfolders = call->argc > 1 && strcmp(call->argv[1], "-r") == 0;

    if (call->argc == 1) {
        result_list("trusted");
        ARRAY_FOREACH(trusted, folders) {
            RESULT_ITEM("trusted");
            result_text("folder", trusted->path);
            result_flag("subfolders", trusted->with_subfolders);
            terminal_print(stdout, "trust %s%s\n", trusted->with_subfolders ? "-r " : "",
                           trusted->path);
        }
        return NULL;
    }
    if (call->argc != 2 + with_subfolders)
        return command_usage_error(call->command);

    const char *folder = call->argv[call->argc - 1];
    if (*folder != '/')
        return error_of_kind(
            ERROR_USAGE,
            "trust needs an absolute folder, since \"%s\" depends on where cdbx starts", folder);
    /* A folder that is gone today must not make every start fail. */
    ARRAY_PUSH(folders, (struct trusted_folder){realpath(folder, NULL) ?: string_copy(folder),
                                                with_subfolders});
    return NULL;
}

static void deinit(void *state)
{
    trusted_folder_array *folders = state;

    ARRAY_FOREACH(trusted, folders)
        free(trusted->path);
    ARRAY_DEINIT(folders);
}

static const struct command commands[] = {
    {
        .name = "trust",
        .arguments = "[[-r] FOLDER]",
        .summary = "In ~/.dbxrc: let the .dbxrc of a folder run when cdbx starts there",
        .help = "-r trusts the folders below it too. Alone, it lists the trusted folders.",
        .example = "trust ~/src/server",
        .run = run_trust,
        .complete = completion_files,
    },
    {0},
};

static const struct dbx_family family = {
    .title = SHELL_LANGUAGE_TITLE,
    .order = 91,
    .commands = commands,
    .state_size = sizeof(trusted_folder_array),
    .deinit = deinit,
};
DBX_FAMILY(family);
