#include "commands/shell/terminal.h"

#include "commands/shell/results.h"
#include "commands/shell/standard_output.h"
#include "common/clock.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PROGRESS_DELAY_NS (500 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

bool terminal_is_screen(FILE *stream)
{
    return standard_output_is_terminal(stream);
}

bool terminal_is_capable(FILE *stream)
{
    return terminal_is_screen(stream) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

static bool takes_escapes(FILE *stream)
{
    return terminal_is_capable(stream) && !*(getenv("NO_COLOR") ?: "");
}

void terminal_set_style(FILE *stream, enum terminal_style style)
{
    static const char *const codes[] = {
        [TERMINAL_PLAIN] = "0",  [TERMINAL_BOLD] = "1",     [TERMINAL_DIM] = "2",
        [TERMINAL_RED] = "31",   [TERMINAL_YELLOW] = "33",  [TERMINAL_CYAN] = "36",
        [TERMINAL_GREEN] = "32", [TERMINAL_MAGENTA] = "35",
    };

    if (takes_escapes(stream))
        fprintf(stream, "\033[%sm", codes[style]);
}

static struct winsize window_size(FILE *stream)
{
    struct winsize size;

    return ioctl(standard_output_descriptor(stream), TIOCGWINSZ, &size) == 0 ? size
                                                                             : (struct winsize){0};
}

int terminal_width(FILE *stream)
{
    return window_size(stream).ws_col;
}

int terminal_height(FILE *stream)
{
    return window_size(stream).ws_row;
}

char *terminal_expand_tabs(const char *line)
{
    enum { TAB_COLUMNS = 8 };
    struct buffer out = {0};

    for (size_t column = 0; *line;) {
        AUTO_FREE char *part = string_copy_part(line, strcspn(line, "\t"));

        line += strlen(part);
        column += text_width(part);

        size_t gap = *line ? TAB_COLUMNS - column % TAB_COLUMNS : 0;
        buffer_format(&out, "%s%*s", part, (int)gap, "");
        column += gap;
        line += gap > 0;
    }
    return buffer_take(&out);
}

void terminal_print_styled(FILE *stream, enum terminal_style style, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);

    if (style != TERMINAL_PLAIN)
        terminal_set_style(stream, style);
    terminal_print(stream, "%s", text);
    if (style != TERMINAL_PLAIN)
        terminal_set_style(stream, TERMINAL_PLAIN);
}

void terminal_print(FILE *stream, const char *format, ...)
{
    AUTO_BUFFER struct buffer safe = {0};
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    text_append_safe_lines(&safe, text);
    fputs(buffer_string(&safe), stream);
}

static void print_message(enum terminal_style style, const char *kind, const char *text)
{
    AUTO_FREE char *safe = text_safe(text);
    AUTO_FREE char *line = string_format("%s: %s%s\n", program_invocation_short_name, kind, safe);

    standard_output_flush();
    standard_output_log_message(line);
    if (results_are_wanted())
        return;
    terminal_set_style(stderr, style);
    fprintf(stderr, "%s: %s", program_invocation_short_name, kind);
    terminal_set_style(stderr, TERMINAL_PLAIN);
    terminal_print(stderr, "%s\n", text);
}

bool terminal_error(struct error *error)
{
    if (!error)
        return false;
    results_send_error(error);
    print_message(TERMINAL_RED, "", error->message);
    error_destroy(error);
    return true;
}

void terminal_warning(const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    RESULT_EVENT("warning");
    result_text("text", text);
    print_message(TERMINAL_YELLOW, "warning: ", text);
}

void terminal_note(const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    RESULT_EVENT("notice");
    result_text("text", text);
    print_message(TERMINAL_PLAIN, "", text);
}

void terminal_progress_update(struct terminal_progress *progress, uint64_t done, uint64_t total)
{
    uint64_t now_ns = clock_now_ns();

    if (!progress->next_draw_ns)
        progress->next_draw_ns = now_ns + PROGRESS_DELAY_NS;
    if (now_ns < progress->next_draw_ns || !total)
        return;
    progress->next_draw_ns = now_ns + PROGRESS_PERIOD_NS;
    if (takes_escapes(stderr)) {
        fprintf(stderr, "\r%s: %3.0f%%", progress->label,
                100.0 * (double)MIN(done, total) / (double)total);
        progress->drawn = true;
    }
}

void terminal_progress_finish(struct terminal_progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    *progress = (struct terminal_progress){.label = progress->label};
}

int terminal_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    terminal_note("cannot write to standard output; the output is incomplete");
    return status ?: EXIT_FAILURE;
}
