/* where, up, down and frame. */
#include "commands/dbx/fields.h"
#include "commands/dbx/show.h"
#include "commands/dbx/thread_commands.h"
#include "commands/dbx/value_commands.h"
#include "commands/shell/terminal.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/machine_state.h"
#include "engine/thread_list.h"

#include <ctype.h>
#include <inttypes.h>

/* The frames shown at the far end of a stack that is longer than stack_max_size. */
enum { OUTERMOST_SHOWN = 10 };

struct where_request {
    struct backtrace_request stack;
    unsigned style;
    bool all_threads, with_locals;
};

static void print_locals(struct dbx *dbx, const struct frame_info *frame)
{
    static const char margin[] = "        ";
    if (frame->kind == FRAME_SIGNAL)
        return;
    AUTO_ERROR struct error *error =
        print_frame_variables(dbx, frame->handle, FRAME_VARIABLES_LOCALS, margin, "locals");
    if (error)
        terminal_print(stdout, "%s(%s)\n", margin, error->message);
}

/* As a traceback of Python does. */
static void print_python_line(struct dbx *dbx, const struct frame_info *frame)
{
    const struct source_file *source = session_source_file(dbx->session, frame->file);
    if (!source || frame->line < 1 || frame->line > source->line_count)
        return;
    const char *text = source->lines[frame->line - 1];
    fields_of_source(dbx->session, frame->file, frame->line);
    terminal_print(stdout, "          %s\n", text + strspn(text, " \t"));
}

static void name_stack(struct session *session, int number, const struct backtrace *backtrace,
                       const struct error *error)
{
    struct thread_info thread;
    result_number("thread", number);
    if (!error_occurred(session_thread(session, number, &thread)))
        result_number("tid", thread.tid);
    result_flag("current", number == session_current_thread(session));
    result_text("problem", error ? error->message : backtrace->problem);
    if (backtrace->gap_index)
        result_count("left_out", backtrace->left_out);
    if (backtrace->python_left_out)
        result_count("python_left_out", backtrace->python_left_out);
    result_list("frames");
}

/* `current` is the index of the frame to mark, or SIZE_MAX. */
static void print_stack(struct dbx *dbx, struct where_request request, size_t current)
{
    CLEANUP(backtrace_deinit) struct backtrace backtrace;
    if (!request.stack.count) {
        size_t most = dbx_setting_number(dbx, "stack_max_size");
        request.stack.count = request.stack.only_python ? 0 : most;
        request.stack.outermost = OUTERMOST_SHOWN;
    }
    if (!request.stack.only_python || !(request.stack.count || request.stack.last_count))
        request.stack.most_python = dbx_setting_number(dbx, "stack_max_size");
    AUTO_ERROR struct error *error = session_backtrace(dbx->session, &request.stack, &backtrace);
    RESULT_ITEM("threads");
    name_stack(dbx->session, request.stack.thread, &backtrace, error);
    if (error)
        printf("  (%s)\n", error->message);
    for (size_t i = 0; i < backtrace.frames.count; i++) {
        const struct frame_info *frame = &backtrace.frames.items[i];
        if (backtrace.gap_index && i == backtrace.gap_index)
            printf("  ... %zu frames are left out; `where %zu` shows all\n", backtrace.left_out,
                   backtrace.total);
        RESULT_ITEM("frames");
        fields_of_frame(dbx->session, frame);
        if (frame->handle.index == current)
            result_flag("current", true);
        show_frame(frame, request.style | (frame->handle.index == current ? SHOW_CURRENT : 0));
        if (frame->kind == FRAME_PYTHON)
            print_python_line(dbx, frame);
        if (request.with_locals)
            print_locals(dbx, frame);
    }
    if (backtrace.python_left_out)
        printf("  (%zu more Python frames are left out; `where -p -10` shows the outermost)\n",
               backtrace.python_left_out);
    if (backtrace.problem)
        printf("  (the stack ends early: %s)\n", backtrace.problem);
}

/* Prints the stack of `request` once for all the threads that share it. */
static void print_group(struct dbx *dbx, const thread_likeness_array *threads,
                        struct where_request request)
{
    const char *gap = request.stack.thread == threads->items[0].thread ? "" : "\n";
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;
    ARRAY_FOREACH(each, threads)
        if (each->like == request.stack.thread)
            buffer_format(&names, "%st@%d", count++ ? ", " : "", each->thread);
    if (count == 1)
        printf("%sthread %s:\n", gap, names.bytes);
    else
        printf("%s%zu threads %s:\n", gap, count, names.bytes);
    request.stack.with_arguments &= count == 1;
    print_stack(dbx, request, SIZE_MAX);
}

static void print_all_threads(struct dbx *dbx, struct where_request request)
{
    AUTO_ARRAY thread_likeness_array threads = {0};
    session_compare_stacks(dbx->session, &threads);
    /* A program wants the arguments of each thread, and can group stacks by itself. */
    ARRAY_FOREACH(each, &threads)
        each->like = request.with_locals || results_are_wanted() ? each->thread : each->like;
    ARRAY_FOREACH(each, &threads) {
        request.stack.thread = each->thread;
        if (each->like == each->thread)
            print_group(dbx, &threads, request);
    }
}

/* As thread_commands_find(), but with the messages that `where` gives. */
static struct error *find_thread(struct session *session, const char *word, int *thread)
{
    TRY(units_parse_count(word + strlen("t@"), 1, INT32_MAX, &(uint64_t){0}));
    if (error_occurred(thread_commands_find(session, word, thread)))
        return error_of_kind(ERROR_NOT_FOUND, "there is no thread %s; `threads` lists them", word);
    return NULL;
}

static struct error *parse_where(struct session *session, const struct invocation *call,
                                 struct where_request *request)
{
    for (char **word = call->argv + 1; *word; word++) {
        if (strcmp(*word, "-h") == 0) {
            request->stack.with_hidden = true;
        } else if (strcmp(*word, "-l") == 0) {
            request->style |= SHOW_MODULE;
        } else if (strcmp(*word, "-p") == 0) {
            request->stack.only_python = true;
        } else if (strcmp(*word, "-q") == 0) {
            request->stack.with_arguments = false;
        } else if (strcmp(*word, "-v") == 0) {
            request->style |= SHOW_DETAILS;
        } else if (strcmp(*word, "all") == 0 || strcmp(*word, "-all") == 0 ||
                   strcmp(*word, "-a") == 0) {
            request->all_threads = true;
        } else if (strcmp(*word + (**word == '-'), "full") == 0) {
            request->with_locals = true;
        } else if (**word == '-' && text_is_number(*word + 1)) {
            TRY(units_parse_count(*word + 1, 1, INT32_MAX, &request->stack.last_count));
        } else if (strcmp(*word, "-f") == 0 && word[1]) {
            TRY(units_parse_count(*++word, 1, INT32_MAX, &request->stack.first));
        } else if (text_starts_with(*word, "t@") || text_starts_with(*word, "l@")) {
            TRY(find_thread(session, *word, &request->stack.thread));
        } else if (isdigit((unsigned char)**word)) {
            TRY(units_parse_count(*word, 1, INT32_MAX, &request->stack.count));
        } else {
            return command_usage_error(call->command);
        }
    }
    return NULL;
}

static struct error *run_where(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct frame_info frame;
    TRY(session_current_frame(dbx->session, &frame));
    int current = frame.handle.thread;
    struct where_request request = {.stack = {current, .with_arguments = true}};
    TRY(parse_where(dbx->session, call, &request));
    if (request.stack.last_count && (request.stack.count || request.stack.first))
        return error_of_kind(ERROR_USAGE, "-COUNT goes with neither COUNT nor -f");
    if (request.all_threads) {
        print_all_threads(dbx, request);
        return NULL;
    }
    if (request.stack.thread != current)
        printf("thread t@%d:\n", request.stack.thread);
    else if (session_thread_after(dbx->session, session_thread_after(dbx->session, 0)))
        printf("current thread: t@%d\n", current);
    print_stack(dbx, request, request.stack.thread == current ? frame.handle.index : SIZE_MAX);
    return NULL;
}

static struct error *show_current(struct dbx *dbx)
{
    struct frame_info frame;
    TRY(session_current_frame(dbx->session, &frame));
    AUTO_FREE char *arguments = frame.arguments =
        session_frame_arguments(dbx->session, frame.handle);
    result_number("thread", frame.handle.thread);
    RESULT_OBJECT("frame");
    fields_of_frame(dbx->session, &frame);
    fields_of_source(dbx->session, frame.file, frame.line);
    show_frame(&frame, SHOW_CURRENT);
    show_source_around(dbx, frame.file, frame.line);
    return NULL;
}

static struct error *move(struct dbx *dbx, int64_t distance, bool with_hidden)
{
    struct frame_handle frame;
    TRY(session_frame_beyond(dbx->session, distance, with_hidden, &frame));
    TRY(session_select_frame(dbx->session, frame));
    return show_current(dbx);
}

/* Reads [-h] [WORD]. Fails if there is no current frame to move from. */
static struct error *parse_move(struct shell *shell, const struct invocation *call,
                                bool *with_hidden, const char **word)
{
    *with_hidden = call->argc > 1 && strcmp(call->argv[1], "-h") == 0;
    *word = call->argv[1 + *with_hidden];
    return call->argc > 2 + *with_hidden
               ? command_usage_error(call->command)
               : session_current_frame(session_of(shell), &(struct frame_info){0});
}

static struct error *move_in_python(struct dbx *dbx, int64_t distance)
{
    struct frame_handle frame;
    TRY(session_python_frame_beyond(dbx->session, distance, &frame));
    TRY(session_select_frame(dbx->session, frame));
    return show_current(dbx);
}

static struct error *run_move(struct shell *shell, const struct invocation *call)
{
    bool with_hidden = false, in_python = call->argc > 1 && strcmp(call->argv[1], "-p") == 0;
    const char *word = in_python ? call->argv[2] : NULL;
    uint64_t count = 1;
    if (in_python && call->argc > 3)
        return command_usage_error(call->command);
    if (!in_python)
        TRY(parse_move(shell, call, &with_hidden, &word));
    if (word)
        TRY(units_parse_count(word, 0, INT32_MAX, &count));
    int64_t distance = strcmp(call->command->name, "up") == 0 ? (int64_t)count : -(int64_t)count;
    return in_python ? move_in_python(dbx_of(shell), distance)
                     : move(dbx_of(shell), distance, with_hidden);
}

static void print_code_address(struct session *session, const char *label, uint64_t address)
{
    AUTO_FREE char *name = session_address_name(session, address);
    terminal_print(stdout, "    %-13s 0x%" PRIx64 "%s%s%s\n", label, address, name ? " <" : "",
                   name ?: "", name ? ">" : "");
}

static struct error *describe_current(struct session *session)
{
    struct frame_info frame;
    struct frame_linkage linkage;
    TRY(session_current_frame(session, &frame));
    TRY(session_frame_linkage(session, frame.handle, &linkage));
    if (linkage.return_address)
        result_address("return_address", linkage.return_address);
    if (linkage.caller_cfa)
        result_address("caller_frame_address", linkage.caller_cfa);
    print_code_address(session, "pc", frame.pc);
    if (frame.cfa)
        printf("    %-13s 0x%" PRIx64 "\n", "frame at", frame.cfa);
    if (linkage.return_address)
        print_code_address(session, "returns to", linkage.return_address);
    if (linkage.caller_cfa)
        printf("    %-13s 0x%" PRIx64 "\n", "caller at", linkage.caller_cfa);
    result_list("saved_registers");
    ARRAY_FOREACH(saved, &linkage.saved) {
        RESULT_ITEM("saved_registers");
        result_text("name", saved->name);
        result_address("address", saved->address);
        printf("    saved %-7s at 0x%" PRIx64 "\n", saved->name, saved->address);
    }
    ARRAY_DEINIT(&linkage.saved);
    return NULL;
}

static struct error *choose_frame(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct frame_handle frame;
    bool with_hidden;
    const char *word;
    uint64_t number;
    TRY(parse_move(shell, call, &with_hidden, &word));
    if (!word)
        return show_current(dbx);
    bool is_relative = *word == '+' || *word == '-';
    bool is_python = *word == 'p' && text_is_number(word + 1);
    TRY(units_parse_count(word + (is_relative || is_python), 0, INT32_MAX, &number));
    if (is_relative)
        return move(dbx, *word == '+' ? (int64_t)number : -(int64_t)number, with_hidden);
    if (is_python)
        TRY(session_python_frame_numbered(dbx->session, number, &frame));
    else if (error_occurred(session_frame_numbered(dbx->session, number, &frame)))
        return error_of_kind(ERROR_NOT_FOUND, "there is no frame %s; `where` numbers them from 1",
                             word);
    TRY(session_select_frame(dbx->session, frame));
    return show_current(dbx);
}

static struct error *run_frame(struct shell *shell, const struct invocation *call)
{
    const char *first = call->argv[1] ?: "";
    bool describes = strcmp(first, "-v") == 0;
    struct invocation rest = *call;
    if (strcmp(first, "apply") == 0 || strcmp(first, "function") == 0)
        return error_of_kind(ERROR_USAGE, "\"frame %s\" is not supported; use %s", first,
                             *first == 'a' ? "\"where full\"" : "\"func FUNCTION\"");
    rest.argc -= describes;
    rest.argv += describes;
    TRY(choose_frame(shell, &rest));
    return describes ? describe_current(session_of(shell)) : NULL;
}

static void complete_where(UNUSED struct shell *shell, struct completion *completion)
{
    completion_offer_words(completion, "all full -f -h -l -p -q -v");
}

static const struct command commands[] = {
    {
        .name = "where",
        .arguments = "[-h] [-l] [-p] [-q] [-v] [-f FIRST] [full] [COUNT | -COUNT] [t@N | all]",
        .summary = "Show the call stack of one thread, or of all",
        .help =
            "Inlined calls are frames too. With `all`, threads with the same stack are grouped.\n"
            "`full` adds each frame's local variables, and -COUNT shows the outermost frames.\n"
            "  -f  start at frame FIRST\n"
            "  -h  also show the start-up code that called main, and the collector's frames as "
            "[-]\n"
            "  -l  name each function's library\n"
            "  -p  show only Python's frames\n"
            "  -q  leave the arguments out\n"
            "  -v  add whole paths and addresses, and mark inlined and tail calls",
        .example = "where 5\nwhere all",
        .flags = COMMAND_REDIRECTS,
        .run = run_where,
        .complete = complete_where,
    },
    {
        .name = "up",
        .arguments = "[-h | -p] [COUNT]",
        .summary = "Move to the caller's frame",
        .help = "With -h it goes on past main. With -p, and from one of Python's frames, only\n"
                "Python's frames count; otherwise only native ones.",
        .example = "up 2",
        .flags = COMMAND_REPEATS,
        .run = run_move,
    },
    {
        .name = "down",
        .arguments = "[-h | -p] [COUNT]",
        .summary = "Move back towards the innermost frame",
        .example = "down",
        .flags = COMMAND_REPEATS,
        .run = run_move,
    },
    {
        .name = "frame",
        .arguments = "[-v] [-h] [NUMBER | pNUMBER | +COUNT | -COUNT]",
        .summary = "Show the current frame, or choose one by its number in `where`",
        .help = "-v adds its addresses, and where it has saved registers.",
        .example = "frame 3",
        .run = run_frame,
    },
    {0},
};

static void change_python_frames(struct dbx *dbx, const char *value)
{
    session_show_python_frames(dbx->session, strcmp(value, "on") == 0);
}

static const struct dbx_setting settings[] = {
    {"stack_python", "on", "on|off", "Whether stacks have Python's frames among the native ones",
     change_python_frames},
    {"stack_max_size", "1000", NULL,
     "Frames that `where` shows before it skips to the outermost; 0 for all", NULL},
    {0},
};

static const struct dbx_family family = {
    .title = "Stack", .order = 40, .commands = commands, .settings = settings};
DBX_FAMILY(family);
