/* gdb's disassemble: whole functions and ranges, with their source and their bytes. */
#include "commands/dbx/completers.h"
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/text.h"
#include "engine/code_places.h"
#include "engine/machine_state.h"
#include "engine/variables.h"

#include <inttypes.h>

/* Lines without code of their own are shown before a line that follows them so closely. */
enum { LARGEST_RANGE = 1 << 24, MOST_LINES_BETWEEN = 5 };

struct placed_instruction {
    uint64_t address;
    struct source_position source;
};

struct disassembly_request {
    bool with_source, in_source_order, with_bytes;
    uint64_t start, end; /* `end` is past the last */
};

static struct error *parse_modifiers(const char **text, struct disassembly_request *request)
{
    if (**text != '/')
        return NULL;
    for (++*text; **text && **text != ' '; ++*text) {
        if (!strchr("smrb", **text))
            return error_of_kind(ERROR_USAGE, "the modifiers are /s and /m for the source, and /r "
                                              "for the bytes");
        request->with_source |= **text == 's' || **text == 'm';
        request->in_source_order |= **text == 'm';
        request->with_bytes |= **text == 'r' || **text == 'b';
    }
    *text += strspn(*text, " ");
    return **text == '/' ? parse_modifiers(text, request) : NULL;
}

static struct error *parse_range(struct session *session, const struct words *parts,
                                 struct disassembly_request *request)
{
    struct frame_info frame = {0};
    bool is_function;
    if (parts->count > 2)
        return error_of_kind(ERROR_USAGE, "give one address, or a start and an end");
    if (*parts->items[0])
        TRY(session_evaluate_address(session, parts->items[0], &request->start, &is_function));
    else
        TRY(session_current_frame(session, &frame));
    if (parts->count == 2) {
        TRY(session_evaluate_address(session, parts->items[1], &request->end, &is_function));
        request->end += *parts->items[1] == '+' ? request->start : 0;
    } else {
        /* A return address may lie just past its function. */
        bool is_return = frame.handle.index > 0 && frame.kind == FRAME_CALL &&
                         session_function_start(session, frame.pc) == frame.pc && frame.line;
        uint64_t address = frame.pc ? frame.pc - is_return : request->start;
        request->start = session_function_start(session, address);
        request->end = session_function_end(session, address);
        if (!request->start)
            return error_of_kind(ERROR_NOT_FOUND,
                                 "no function holds 0x%" PRIx64 "; give START,+LENGTH", address);
    }
    if (request->end <= request->start || request->end - request->start > LARGEST_RANGE)
        return error_of_kind(ERROR_USAGE, "the end must be above the start, by %d at most",
                             LARGEST_RANGE);
    return NULL;
}

static int compare_by_source(const void *a, const void *b)
{
    const struct placed_instruction *first = a, *second = b;
    return strcmp(first->source.file ?: "", second->source.file ?: "")
               ?: COMPARE(first->source.line, second->source.line)
                      ?: COMPARE(first->address, second->address);
}

static void show_source(struct dbx *dbx, struct source_position now, struct source_position before)
{
    if (!now.file || (now.file == before.file && now.line == before.line))
        return;
    bool follows = now.file == before.file && now.line > before.line &&
                   now.line - before.line <= MOST_LINES_BETWEEN;
    if (now.file != before.file) {
        terminal_print_styled(stdout, TERMINAL_GREEN, "%s:", basename(now.file));
        putchar('\n');
    }
    if (!session_source_file(dbx->session, now.file))
        printf("%5d\n", now.line);
    for (int line = follows ? before.line + 1 : now.line; line <= now.line; line++)
        show_source_line(dbx, now.file, line);
}

static struct error *show_range(struct dbx *dbx, const struct disassembly_request *request)
{
    AUTO_ARRAY ARRAY(struct placed_instruction) all = {0};
    struct instruction instruction;
    struct frame_info frame = {0};
    struct source_position before = {0};
    uint64_t address = request->start;
    for (; address < request->end && session_disassemble(dbx->session, address, &instruction);
         address += instruction.size)
        ARRAY_PUSH(&all, (struct placed_instruction){
                             address, request->with_source ? session_line_at(dbx->session, address)
                                                           : before});
    if (request->in_source_order)
        ARRAY_SORT(&all, compare_by_source);
    error_destroy(session_current_frame(dbx->session, &frame));
    ARRAY_FOREACH(each, &all) {
        show_source(dbx, each->source, before);
        before = each->source.file ? each->source : before;
        terminal_print_styled(stdout, TERMINAL_BOLD, "%s",
                              each->address == frame.pc ? "=> " : "   ");
        show_instruction_with(dbx, each->address, request->with_bytes);
    }
    return address < request->end
               ? error_of_kind(ERROR_UNAVAILABLE, "cannot access address 0x%" PRIx64, address)
               : NULL;
}

/* Without a modifier or a length, a script gets the text of `dis`. */
static struct error *run_disassemble(struct shell *shell, const struct invocation *call)
{
    struct disassembly_request request = {0};
    AUTO_WORDS struct words parts = {0};
    const char *text = call->text, *slash = strrchr(text, '/');
    if (slash && text_is_number(slash + 1))
        return dbx_run_formatted(shell, "dis %s", text);
    TRY(session_need_program(session_of(shell)));
    TRY(parse_modifiers(&text, &request));
    words_split_expressions(&parts, text);
    if (text == call->text && !terminal_is_screen(stdout) && *parts.items[parts.count - 1] != '+')
        return dbx_run_formatted(shell, "dis %s", text);
    TRY(parse_range(session_of(shell), &parts, &request));
    return show_range(dbx_of(shell), &request);
}

static const struct command commands[] = {
    {
        .name = "disassemble",
        .synonyms = "disas disass",
        .arguments = "[/s|/m] [/r] [ADDRESS | FUNCTION]\n[/s|/m] [/r] START,END | START,+LENGTH",
        .summary = "Show the instructions of a whole function or a range, perhaps with the source",
        .help = "/s puts the source between the instructions, and /m sorts them by line. /r adds\n"
                "their bytes. With none of these and no +LENGTH, a script gets what \"dis\" shows.",
        .example = "disassemble /s main\ndisassemble /r $pc,+32",
        .flags = COMMAND_RAW | COMMAND_REDIRECTS,
        .run = run_disassemble,
        .complete = complete_function,
    },
    {0},
};

static const struct dbx_family family = {.title = "gdb's words", .order = 83, .commands = commands};
DBX_FAMILY(family);
