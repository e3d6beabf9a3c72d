/* where, up, down and frame. */
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "common/buffer.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>

/* For a stack that is longer than stack_max_size. */
enum { OUTERMOST_SHOWN = 10, FRAMES_HELD = 1000 };

struct request {
    uint64_t first; /* a frame's number; 0 for the innermost, even if that is hidden */
    uint64_t count; /* 0 for the setting's limit */
    unsigned style;
    bool with_hidden; /* the collector's frames, and those beyond main */
    bool all_threads;
    struct thread *thread;
};

static bool is_last_shown(const struct frame *frame, bool with_hidden)
{
    return (!with_hidden && frame_is_main(frame)) || !stack_frame(frame->stack, frame->index + 1);
}

/* Walks on from `frame`, holding only a few frames at a time. Returns a new stack that has at least
 * the last OUTERMOST_SHOWN of them, and in `*count` how many frames the whole has. */
static struct stack *find_outermost(const struct frame *frame, bool with_hidden, size_t *count)
{
    struct stack *own = stack_create_from(frame_host(frame));
    size_t start = frame_host(frame)->index;
    for (frame = stack_frame(own, start); !is_last_shown(frame, with_hidden);) {
        size_t index = frame->index + 1;
        const struct frame *kept =
            index - start > FRAMES_HELD ? stack_frame(own, index - OUTERMOST_SHOWN) : NULL;
        if (kept && kept->kind != FRAME_TAIL_CALL) {
            struct stack *rest = stack_create_from(kept);
            start = kept->index;
            stack_destroy(own);
            own = rest;
        }
        frame = stack_frame(own, index);
    }
    *count = frame->index + 1;
    return own;
}

/* Prints the frames from `first` up to `end`. Returns the last of them if more follow it. */
static const struct frame *print_frames(struct stack *stack, size_t first, size_t end,
                                        const struct request *request, size_t current)
{
    const struct frame *frame = NULL;
    for (size_t i = first; i < end; i++) {
        frame = stack_frame(stack, i);
        if (!frame) {
            if (stack_problem(stack))
                printf("  (the stack ends early: %s)\n", stack_problem(stack));
            return NULL;
        }
        if (i == current || request->with_hidden || !frame_is_hidden(frame))
            show_frame(frame, request->style | (i == current ? SHOW_CURRENT : 0));
        else
            end++;
        if (!request->with_hidden && frame_is_main(frame))
            return NULL;
    }
    return frame;
}

static void print_stack(struct session *session, struct stack *stack, const struct request *request,
                        size_t current)
{
    size_t limit = request->count ?: (size_t)session_setting_number(session, "stack_max_size") ?: SIZE_MAX / 2;
    const struct frame *first = stack_frame_numbered(stack, request->first);
    if (request->first && !first) {
        printf("  (there is no frame %zu)\n", (size_t)request->first);
        return;
    }
    size_t start = first ? first->index : 0;
    const struct frame *last = print_frames(stack, start, start + limit, request, current);
    if (!last || request->count)
        return;
    size_t next = last->index + 1, count;
    while (last->kind == FRAME_TAIL_CALL)
        last = stack_frame(stack, last->index + 1);
    struct stack *outermost = find_outermost(last, request->with_hidden, &count);
    if (count > frame_host(last)->index + 1 + OUTERMOST_SHOWN) {
        const struct frame *resumed = stack_frame(outermost, count - OUTERMOST_SHOWN);
        size_t hidden = request->with_hidden
                            ? 0
                            : resumed->hidden_count - stack_frame(stack, next)->hidden_count;
        printf("  ... %zu frames are left out; `where %zu` shows all\n",
               resumed->index - next - hidden, count);
        next = resumed->index;
        stack = outermost;
    }
    print_frames(stack, next, SIZE_MAX / 2, request, current);
    stack_destroy(outermost);
}

static bool stacks_equal(struct stack *a, struct stack *b)
{
    for (size_t i = 0;; i++) {
        const struct frame *one = stack_frame(a, i), *other = stack_frame(b, i);
        if (!one || !other || one->pc != other->pc)
            return !one && !other;
    }
}

/* Prints the stack of thread `first` once for all that share it, and destroys those stacks. */
static void print_group(struct session *session, struct stack **stacks, size_t first,
                        struct request request)
{
    const struct process *process = debugger_process(session->debugger);
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;
    for (size_t i = first; i < process->thread_count; i++) {
        if (i > first && !(stacks[i] && stacks_equal(stacks[first], stacks[i])))
            continue;
        buffer_format(&names, "%st@%d", count++ ? ", " : "", process->threads[i]->number);
        if (i > first)
            stack_destroy(TAKE(stacks[i]));
    }
    if (count == 1)
        printf("%sthread %s:\n", first ? "\n" : "", names.bytes);
    else
        printf("%s%zu threads %s:\n", first ? "\n" : "", count, names.bytes);
    request.style |= count > 1 ? SHOW_NO_ARGUMENTS : 0;
    print_stack(session, stacks[first], &request, SIZE_MAX);
    stack_destroy(TAKE(stacks[first]));
}

static void print_all_threads(struct session *session, const struct request *request)
{
    const struct process *process = debugger_process(session->debugger);
    AUTO_FREE struct stack **stacks = memory_allocate_array(process->thread_count, sizeof *stacks);
    for (size_t i = 0; i < process->thread_count; i++)
        stacks[i] = visit_stack_of(session, process->threads[i]);
    for (size_t i = 0; i < process->thread_count; i++)
        if (stacks[i])
            print_group(session, stacks, i, *request);
}

static struct error *find_thread(struct process *process, const char *word, struct thread **result)
{
    uint64_t number;
    TRY(units_parse_count(word + 2, 1, INT32_MAX, &number));
    *result = *word == 't' ? process_thread_by_number(process, (int)number)
                           : process_thread_by_tid(process, (pid_t)number);
    return *result ? NULL : error_format("there is no thread %s; `threads` lists them", word);
}

static struct error *parse_where(const struct invocation *call, struct request *request)
{
    for (char **word = call->argv + 1; *word; word++) {
        if (strcmp(*word, "-h") == 0) {
            request->with_hidden = true;
        } else if (strcmp(*word, "-l") == 0) {
            request->style |= SHOW_MODULE;
        } else if (strcmp(*word, "-q") == 0) {
            request->style |= SHOW_NO_ARGUMENTS;
        } else if (strcmp(*word, "-v") == 0) {
            request->style |= SHOW_DETAILS;
        } else if (strcmp(*word, "all") == 0 || strcmp(*word, "-all") == 0 ||
                   strcmp(*word, "-a") == 0) {
            request->all_threads = true;
        } else if (strcmp(*word, "-f") == 0 && word[1]) {
            TRY(units_parse_count(*++word, 1, INT32_MAX, &request->first));
        } else if (text_starts_with(*word, "t@") || text_starts_with(*word, "l@")) {
            TRY(find_thread(request->thread->process, *word, &request->thread));
        } else if (isdigit((unsigned char)**word)) {
            TRY(units_parse_count(*word, 1, INT32_MAX, &request->count));
        } else {
            return command_usage_error(call->command);
        }
    }
    return NULL;
}

static struct error *run_where(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    const struct frame *frame;
    TRY(visit_need_frame(session, &frame));
    struct request request = {.thread = frame->thread};
    TRY(parse_where(call, &request));
    if (request.all_threads) {
        print_all_threads(session, &request);
    } else if (request.thread == frame->thread) {
        if (frame->thread->process->thread_count > 1)
            printf("current thread: t@%d\n", frame->thread->number);
        print_stack(session, frame->stack, &request, frame->index);
    } else {
        struct stack *stack = visit_stack_of(session, request.thread);
        printf("thread t@%d:\n", request.thread->number);
        print_stack(session, stack, &request, SIZE_MAX);
        stack_destroy(stack);
    }
    return NULL;
}

static void show_current(struct session *session)
{
    const struct frame *frame = visit_frame(session);
    show_frame(frame, SHOW_CURRENT);
    show_source_line(session, frame->source.file, frame->source.line);
}

/* Moves as far as it can; only a move that gets nowhere is an error. */
static struct error *move(struct session *session, int64_t distance, bool with_hidden)
{
    const struct frame *frame = visit_frame(session), *at = frame;
    size_t wanted = frame->index;
    for (int64_t left = llabs(distance);
         left > 0 && (distance > 0 ? !is_last_shown(at, with_hidden) : at->index > 0);) {
        at = stack_frame(at->stack, distance > 0 ? at->index + 1 : at->index - 1);
        if (with_hidden || !frame_is_hidden(at)) {
            wanted = at->index;
            left--;
        }
    }
    if (wanted == frame->index && distance != 0)
        return error_format("already at the %s frame", distance > 0 ? "outermost" : "innermost");
    visit_select_frame(session, wanted);
    show_current(session);
    return NULL;
}

/* Reads [-h] [WORD]. */
static struct error *parse_move(struct session *session, const struct invocation *call,
                                bool *with_hidden, const char **word)
{
    const struct frame *frame;
    *with_hidden = call->argc > 1 && strcmp(call->argv[1], "-h") == 0;
    *word = call->argv[1 + *with_hidden];
    if (call->argc > 2 + *with_hidden)
        return command_usage_error(call->command);
    return visit_need_frame(session, &frame);
}

static struct error *run_move(struct shell *shell, const struct invocation *call)
{
    bool with_hidden;
    const char *word;
    uint64_t count = 1;
    TRY(parse_move(session_of(shell), call, &with_hidden, &word));
    if (word)
        TRY(units_parse_count(word, 0, INT32_MAX, &count));
    bool is_up = strcmp(call->command->name, "up") == 0;
    return move(session_of(shell), is_up ? (int64_t)count : -(int64_t)count, with_hidden);
}

static struct error *run_frame(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    bool with_hidden;
    const char *word;
    uint64_t number;
    TRY(parse_move(session, call, &with_hidden, &word));
    if (!word) {
        show_current(session);
        return NULL;
    }
    bool is_relative = *word == '+' || *word == '-';
    TRY(units_parse_count(word + is_relative, 0, INT32_MAX, &number));
    if (is_relative)
        return move(session, *word == '+' ? (int64_t)number : -(int64_t)number, with_hidden);
    const struct frame *frame = stack_frame_numbered(visit_frame(session)->stack, number);
    if (!frame || !visit_select_frame(session, frame->index))
        return error_format("there is no frame %s; `where` numbers them from 1", word);
    show_current(session);
    return NULL;
}

static void complete_where(UNUSED struct shell *shell, struct completion *completion)
{
    completion_offer_words(completion, "all -f -h -l -q -v");
}

static const struct command commands[] = {
    {
        .name = "where",
        .arguments = "[-h] [-l] [-q] [-v] [-f FIRST] [COUNT] [t@N | all]",
        .summary = "Show the call stack of one thread, or of all",
        .help =
            "Inlined calls are frames too. With `all`, threads with the same stack are grouped.\n"
            "  -f  start at frame FIRST\n"
            "  -h  also show the start-up code that called main, and the collector's frames as "
            "[-]\n"
            "  -l  name each function's library\n"
            "  -q  leave the arguments out\n"
            "  -v  add whole paths and addresses, and mark inlined and tail calls",
        .example = "where 5\nwhere all",
        .flags = COMMAND_REDIRECTS,
        .run = run_where,
        .complete = complete_where,
    },
    {
        .name = "up",
        .arguments = "[-h] [COUNT]",
        .summary = "Move to the caller's frame",
        .help = "With -h it goes on past main.",
        .example = "up 2",
        .run = run_move,
    },
    {
        .name = "down",
        .arguments = "[-h] [COUNT]",
        .summary = "Move back towards the innermost frame",
        .example = "down",
        .run = run_move,
    },
    {
        .name = "frame",
        .arguments = "[-h] [NUMBER | +COUNT | -COUNT]",
        .summary = "Show the current frame, or choose one by its number in `where`",
        .example = "frame 3",
        .run = run_frame,
    },
    {0},
};

static const struct session_setting settings[] = {
    {"stack_max_size", "1000", NULL,
     "Frames that `where` shows before it skips to the outermost; 0 for all", NULL},
    {0},
};

static const struct session_family family = {
    .title = "Stack", .order = 40, .commands = commands, .settings = settings};
SESSION_FAMILY(family);
