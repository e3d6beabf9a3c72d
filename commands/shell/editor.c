#include "commands/shell/editor.h"

#include <histedit.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "commands/shell/shell_state.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/terminal.h"
#include "common/file.h"

enum { HISTORY_LINES = 2000, MOST_CANDIDATES_SHOWN = 200, CONTROL_C = 3 };

struct editor {
    struct shell *shell;
    EditLine *edit_line;
    History *history;
    char *history_path; /* NULL if there is nowhere to keep it */
    FILE *screen;
    char *prompt;
    int job_signals; /* a signalfd for Ctrl-Z and `fg` */
    int events;      /* an epoll descriptor for `job_signals` and the terminal */
    bool continues;
    bool interrupted;
};

static struct editor *editor_of(EditLine *edit_line)
{
    void *editor;

    el_get(edit_line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *edit_line)
{
    const struct editor *editor = editor_of(edit_line);

    return editor->continues ? "> " : editor->prompt;
}

/* Makes Ctrl-C an ordinary key, so that at the prompt no signal reaches a
 * target in our process group. libedit restores the modes with the line. */
static void take_interrupt_key(void)
{
    struct termios modes;

    if (tcgetattr(STDIN_FILENO, &modes) == 0 && !(modes.c_lflag & ICANON) &&
        modes.c_cc[VINTR] != _POSIX_VDISABLE) {
        modes.c_cc[VINTR] = _POSIX_VDISABLE;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
}

static void enter_editing_modes(struct editor *editor)
{
    el_set(editor->edit_line, EL_PREP_TERM, 1);
    take_interrupt_key();
}

static sigset_t job_signal_set(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGCONT);
    return signals;
}

static void suspend(struct editor *editor)
{
    sigset_t signals = job_signal_set();

    el_set(editor->edit_line, EL_PREP_TERM, 0);
    sigdelset(&signals, SIGCONT);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* Waits for a key, and handles Ctrl-Z and `fg` meanwhile: libedit does so only in its own reader,
 * which cannot call the shell's `wait` hook. Returns false at an interrupt. */
static bool await_key(struct editor *editor)
{
    struct signalfd_siginfo signal;

    while (input_wait(editor->shell, editor->events < 0 ? STDIN_FILENO : editor->events)) {
        if (read(editor->job_signals, &signal, sizeof signal) <= 0)
            return true;
        if (signal.ssi_signo == SIGTSTP)
            suspend(editor);
        enter_editing_modes(editor);
        if (signal.ssi_signo == SIGCONT)
            el_set(editor->edit_line, EL_REFRESH);
    }
    return false;
}

static int read_character(EditLine *edit_line, wchar_t *character)
{
    struct editor *editor = editor_of(edit_line);
    mbstate_t state = {0};

    take_interrupt_key();
    for (;;) {
        char byte;
        enum input_result result =
            await_key(editor) ? input_read_byte(editor->shell, &byte) : INPUT_INTERRUPTED;

        if (result == INPUT_END)
            return 0;
        if (result == INPUT_INTERRUPTED || byte == CONTROL_C) {
            editor->interrupted = true;
            return -1;
        }

        size_t used = mbrtowc(character, &byte, 1, &state);
        if (used <= 1)
            return 1;
        if (used == (size_t)-1)
            state = (mbstate_t){0};
    }
}

static size_t shared_length(const struct words *sorted)
{
    const char *first = sorted->items[0];
    const char *last = sorted->items[sorted->count - 1];
    size_t length = 0;

    while (first[length] && first[length] == last[length])
        length++;
    return length;
}

static void show_candidates(FILE *screen, const struct words *candidates)
{
    int shown = MIN(candidates->count, MOST_CANDIDATES_SHOWN);
    int width = 0;

    for (int i = 0; i < shown; i++)
        width = MAX(width, (int)strlen(candidates->items[i]) + 2);

    int columns = MAX(1, terminal_width(screen) / MAX(width, 1));
    for (int i = 0; i < shown; i++)
        terminal_print(screen, "%s%-*s", i % columns ? "" : "\n", width, candidates->items[i]);
    if (shown < candidates->count)
        fprintf(screen, "\n(and %d more)", candidates->count - shown);
    fputc('\n', screen);
}

static unsigned char complete(EditLine *edit_line, UNUSED int key)
{
    struct editor *editor = editor_of(edit_line);
    const LineInfo *line = el_line(edit_line);
    AUTO_FREE char *typed = string_copy_part(line->buffer, line->cursor - line->buffer);
    AUTO_WORDS struct words candidates = {0};
    size_t known = completion_for_line(editor->shell, typed, &candidates);

    if (candidates.count == 0)
        return CC_ERROR;

    char *shared = candidates.items[0];
    size_t length = shared_length(&candidates);
    if (length <= known && candidates.count > 1) {
        show_candidates(editor->screen, &candidates);
        return CC_REDISPLAY;
    }
    shared[length] = '\0';
    el_insertstr(edit_line, shared + known);
    if (candidates.count == 1 && shared[length - 1] != '/')
        el_insertstr(edit_line, " ");
    return CC_REFRESH;
}

static void load_history(struct editor *editor)
{
    AUTO_FREE char *folder = path_xdg("XDG_STATE_HOME", ".local/state");
    HistEvent event;

    editor->history = history_init();
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    if (!folder)
        return;

    AUTO_ERROR struct error *error = folder_create(folder, S_IRWXU);
    if (error) {
        terminal_warning("the history will not be saved: %s", error->message);
    } else {
        editor->history_path = string_format("%s/%s.history", folder, editor->shell->name);
        history(editor->history, &event, H_LOAD, editor->history_path);
    }
}

static void watch_job_signals(struct editor *editor)
{
    sigset_t signals = job_signal_set();
    struct epoll_event readable = {.events = EPOLLIN};

    editor->job_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    editor->events = epoll_create1(EPOLL_CLOEXEC);
    epoll_ctl(editor->events, EPOLL_CTL_ADD, editor->job_signals, &readable);
    epoll_ctl(editor->events, EPOLL_CTL_ADD, STDIN_FILENO, &readable);
}

struct editor *editor_create(struct shell *shell)
{
    struct editor *editor = memory_allocate(sizeof *editor);

    editor->shell = shell;
    editor->screen = isatty(STDOUT_FILENO) ? standard_output_original() : stderr;
    editor->prompt = string_format("(%s) ", shell->name);
    load_history(editor);
    watch_job_signals(editor);

    EditLine *edit_line = editor->edit_line = el_init(shell->name, stdin, editor->screen, stderr);
    el_set(edit_line, EL_CLIENTDATA, editor);
    el_set(edit_line, EL_EDITOR, "emacs");
    el_set(edit_line, EL_SIGNAL, 1);
    el_set(edit_line, EL_PROMPT, current_prompt);
    el_set(edit_line, EL_GETCFN, read_character);
    el_set(edit_line, EL_HIST, history, editor->history);
    el_set(edit_line, EL_ADDFN, "complete", "Complete the word", complete);
    el_set(edit_line, EL_BIND, "^I", "complete", NULL);
    el_set(edit_line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(edit_line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(edit_line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(edit_line, NULL);
    return editor;
}

void editor_destroy(struct editor *editor)
{
    if (!editor)
        return;
    el_end(editor->edit_line);
    history_end(editor->history);
    descriptor_cleanup(&editor->events);
    descriptor_cleanup(&editor->job_signals);
    free(editor->history_path);
    free(editor->prompt);
    free(editor);
}

static void remember(struct editor *editor, const char *line)
{
    AUTO_FREE char *entry = string_copy_part(line, strcspn(line, "\n"));
    HistEvent event;

    if (entry[strspn(entry, " \t")]) {
        history(editor->history, &event, H_ENTER, entry);
        if (editor->history_path)
            history(editor->history, &event, H_SAVE, editor->history_path);
    }
}

enum input_result editor_read_line(struct editor *editor, bool continues, struct buffer *line)
{
    sigset_t signals = job_signal_set(), usual_mask;
    int count;

    sigprocmask(SIG_BLOCK, &signals, &usual_mask);
    editor->continues = continues;
    editor->interrupted = false;
    /* Left to itself, libedit shows the prompt before it changes the terminal's modes, so a key
     * typed at once would be read under the old modes. */
    enter_editing_modes(editor);

    const char *typed = el_gets(editor->edit_line, &count);
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
    if (editor->interrupted || !typed) {
        fputs(editor->interrupted ? "^C\n" : "\n", editor->screen);
        return editor->interrupted ? INPUT_INTERRUPTED : INPUT_END;
    }
    buffer_format(line, "%s", typed);
    remember(editor, typed);
    return INPUT_READ;
}
