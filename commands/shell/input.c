#include "commands/shell/input.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "commands/shell/editor.h"
#include "commands/shell/shell_state.h"
#include "commands/shell/standard_output.h"
#include "common/text.h"

static bool is_readable(int descriptor, int timeout_ms)
{
    struct pollfd input = {.fd = descriptor, .events = POLLIN};

    return TEMP_FAILURE_RETRY(poll(&input, 1, timeout_ms)) > 0;
}

bool input_wait(struct shell *shell, int descriptor)
{
    if (shell->hooks.wait)
        return is_readable(descriptor, 0) || shell->hooks.wait(shell->context, descriptor);
    is_readable(descriptor, -1);
    return true;
}

enum input_result input_read_byte(struct shell *shell, char *byte)
{
    for (;;) {
        if (!input_wait(shell, STDIN_FILENO))
            return INPUT_INTERRUPTED;

        ssize_t count = read(STDIN_FILENO, byte, 1);
        if (count == 1)
            return INPUT_READ;
        /* The target shares the descriptor, and may have left it non-blocking. */
        if (count == 0 || (errno != EINTR && errno != EAGAIN))
            return INPUT_END;
    }
}

static enum input_result next_byte(const struct input *input, char *byte)
{
    if (!input->file)
        return input_read_byte(input->shell, byte);

    int character = getc(input->file);
    *byte = (char)character;
    return character == EOF ? INPUT_END : INPUT_READ;
}

static struct error *read_raw_line(const struct input *input, struct buffer *line,
                                   enum input_result *result)
{
    char byte = 0;

    while (byte != '\n' && (*result = next_byte(input, &byte)) == INPUT_READ) {
        if (byte == '\0')
            return error_format("this is not text: it holds a zero byte; save commands as UTF-8");
        if (line->size > SYNTAX_LONGEST_STATEMENT)
            return error_format("the line is longer than %d KB", SYNTAX_LONGEST_STATEMENT / 1024);
        buffer_append(line, &byte, 1);
    }
    if (input->file && ferror(input->file))
        return error_system(errno, "cannot read");
    if (*result == INPUT_END && line->size > 0)
        *result = INPUT_READ;
    return NULL;
}

bool shell_ask(struct shell *shell, const char *question)
{
    AUTO_BUFFER struct buffer answer = {0};
    enum input_result result = INPUT_END;

    standard_output_flush();
    fprintf(stderr, "%s (y or n) ", question);
    return !error_occurred(read_raw_line(&(struct input){.shell = shell}, &answer, &result)) &&
           result == INPUT_READ && strchr("yY", *answer.bytes);
}

void input_append_text(struct buffer *text, const char *line)
{
    const char *rest = text_skip_byte_order_mark(line);

    do {
        line = rest;
        buffer_append(text, line, text_take_line(&rest));
        buffer_append_char(text, '\n');
    } while (*rest);
}

struct error *input_read_line(const struct input *input, bool continues, struct buffer *text,
                              enum input_result *result)
{
    struct error *error = NULL;
    AUTO_BUFFER struct buffer line = {0};

    if (input->editor)
        *result = editor_read_line(input->editor, continues, &line);
    else
        error = read_raw_line(input, &line, result);
    if (!error && *result == INPUT_READ)
        input_append_text(text, buffer_string(&line));
    return error;
}
