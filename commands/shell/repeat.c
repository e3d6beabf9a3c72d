/* What Enter on an empty line runs: the last line that was typed, if all its commands repeat. */
#include "commands/shell/shell_state.h"

void shell_forbid_repeat(struct shell *shell)
{
    shell->repeat.is_forbidden = true;
}

void shell_repeat_as(struct shell *shell, const char *text)
{
    free(shell->repeat.continuation);
    shell->repeat.continuation = string_copy(text);
}

void repeat_note_command(struct shell *shell, const struct invocation *call)
{
    struct repeat_state *repeat = &shell->repeat;
    AUTO_FREE char *continuation = TAKE(repeat->continuation);
    unsigned flags = call->command->flags;

    if (!(flags & (COMMAND_REPEATS | COMMAND_REPEATS_BARE)))
        repeat->is_forbidden = true;
    else if (continuation && !(flags & COMMAND_FUNCTION))
        buffer_format(&repeat->text, "%s\n", continuation);
    else
        buffer_format(&repeat->text, "%s %s\n", call->command->name,
                      flags & COMMAND_REPEATS_BARE ? "" : call->text);
}

void repeat_begin_line(struct shell *shell, struct buffer *line)
{
    struct repeat_state *repeat = &shell->repeat;
    const char *text = buffer_string(line);

    repeat->is_repeating =
        !text[strspn(text, " \t\n")] && line->size && !repeat->is_forbidden && repeat->text.size;
    if (repeat->is_repeating)
        buffer_append_string(line, repeat->text.bytes);
    buffer_truncate(&repeat->text, 0);
    repeat->is_forbidden = false;
    shell_repeat_as(shell, NULL);
}
