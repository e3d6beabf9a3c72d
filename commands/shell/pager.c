/* Shows the output of a typed command through $PAGER, if it is longer than the window. */
#include "commands/shell/shell_state.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/system_shell.h"
#include "commands/shell/terminal.h"
#include "common/file.h"
#include "common/os/launch.h"
#include "common/text.h"

#include <termios.h>
#include <unistd.h>

static bool is_installed(const char *program)
{
    AUTO_FREE char *path = NULL;

    return !error_occurred(launch_find_program(program, &path));
}

/* NULL if there is none. */
static const char *choose_pager(void)
{
    const char *pager = getenv("PAGER");

    if (pager)
        return pager[strspn(pager, " ")] ? pager : NULL;
    return is_installed("less") ? "less" : is_installed("more") ? "more" : NULL;
}

/* The prompt that follows needs a row too. */
static bool fits_window(const char *plain)
{
    size_t width = MAX(terminal_width(stdout), 1), height = terminal_height(stdout), rows = 1;

    for (const char *at = plain; *at && rows <= height;) {
        size_t length = strcspn(at, "\n");
        AUTO_FREE char *line = string_copy_part(at, length);
        AUTO_FREE char *spaced = terminal_expand_tabs(line);

        rows += MAX((text_width(spaced) + width - 1) / width, 1);
        at += length + (at[length] == '\n');
    }
    return rows <= height;
}

static bool is_less(const char *pager)
{
    AUTO_FREE char *program = string_copy_part(pager, strcspn(pager, " "));

    return strcmp(basename(program), "less") == 0;
}

/* Only less is known to show colours. The trap keeps the shell alive at a Ctrl-C, so that it waits
 * for a pager that outlives the key. */
static struct error *run_pager(struct shell *shell, const char *pager, const struct buffer *styled,
                               const struct buffer *plain)
{
    const struct buffer *text = is_less(pager) ? styled : plain;
    AUTO_FREE char *command =
        string_format("trap : INT; export LESS=\"-R ${LESS--FX}\"; %s", pager);
    AUTO_CLOSE int input = -1;
    struct termios modes;
    int status = 0;

    TRY(system_shell_create_input(&input));
    TRY(file_write_all(input, text->bytes, text->size, "the pager"));

    bool has_modes = tcgetattr(STDIN_FILENO, &modes) == 0;
    shell->is_paging = true;
    struct error *error = system_shell_run(shell, command, input, &status);
    shell->is_paging = false;
    if (has_modes)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
    /* A Ctrl-C that was meant for the pager has come here too. */
    if (shell->hooks.is_interrupted)
        shell->hooks.is_interrupted(shell->context);
    if (!error && system_shell_could_not_run(status))
        return error_format("cannot run the pager \"%s\"; set PAGER to another", pager);
    return error;
}

void pager_begin(const struct shell *shell)
{
    if (shell->pages && terminal_is_capable(stdout) && terminal_height(stdout) > 0)
        standard_output_hold();
}

void pager_end(struct shell *shell)
{
    AUTO_BUFFER struct buffer held = {0};
    AUTO_BUFFER struct buffer plain = {0};

    standard_output_take(&held);
    if (!held.size)
        return;
    standard_output_append_plain(&plain, held.bytes, held.size);

    bool is_long = shell->pages && !shell->is_quitting && !shell->is_abandoning &&
                   terminal_is_capable(stdout) && !fits_window(buffer_string(&plain));
    const char *pager = is_long ? choose_pager() : NULL;
    AUTO_ERROR struct error *error = pager ? run_pager(shell, pager, &held, &plain) : NULL;
    if (!pager || error)
        error_destroy(file_write_all(STDOUT_FILENO, held.bytes, held.size, "the terminal"));
    if (error)
        terminal_warning("%s", error->message);
}
