/* examine, dis and regs. */
#include "commands/dbx/examine.h"

#include "commands/dbx/completers.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/text.h"
#include "engine/machine_state.h"
#include "engine/user_variables.h"

#include <ctype.h>
#include <inttypes.h>

enum { DEFAULT_INSTRUCTIONS = 10, MOST_ITEMS = 1 << 20, BYTES_PER_LINE = 16 };

/* In decimal digits. The first page holds no code. */
enum { SHORTEST_ADDRESS = 4 };

/* `shape` and `size` are as in `struct memory_format`, with `i` for an instruction. */
struct examine_unit {
    const char *name;
    char shape;
    unsigned size;
};

/* clang-format off */
static const struct examine_unit units[] = {
    {"X", 'x', 4}, {"i", 'i', 1}, {"x", 'x', 2}, {"Lx", 'x', 8}, {"LX", 'x', 8}, {"lx", 'x', 8},
    {"d", 'd', 2}, {"D", 'd', 4}, {"Ld", 'd', 8}, {"LD", 'd', 8}, {"ld", 'd', 8}, {"n", 'd', 1},
    {"u", 'u', 2}, {"U", 'u', 4}, {"Lu", 'u', 8},
    {"o", 'o', 2}, {"O", 'o', 4}, {"Lo", 'o', 8}, {"b", 'o', 1}, {"B", 'x', 1},
    {"c", 'c', 1}, {"w", 'c', 4}, {"s", 's', 1}, {"W", 's', 4},
    {"f", 'f', 4}, {"F", 'f', 8}, {"g", 'f', 8}, {"E", 'f', 16}, {"a", 'a', 8}, {"p", 'a', 8},
};
/* clang-format on */

static const struct examine_unit *const instruction_unit = &units[1];

struct examine {
    struct examine_unit unit; /* the last used; zeroed before the first */
    uint64_t next;
    uint64_t last;       /* the address of the last item shown */
    bool is_in_code;     /* `next` follows an instruction */
    uint64_t generation; /* of the process when `next` was set */
};

struct examine_request {
    struct examine_unit unit;
    uint64_t address;
    uint64_t end;   /* inclusive; 0 if a count is given instead */
    uint64_t count; /* 0 if not given */
};

static const struct dbx_family family;

/* Prints up to `*count` items on one line. Returns the bytes taken, or 0 if there are none. */
static size_t print_line(struct dbx *dbx, struct examine_unit unit, uint64_t address,
                         uint64_t *count)
{
    AUTO_BUFFER struct buffer items = {0};
    size_t size = 0, most = strchr("as", unit.shape) ? 1
                            : unit.size == 1         ? 8
                                                     : BYTES_PER_LINE / unit.size;
    if (unit.shape == 'i') {
        --*count;
        return show_instruction(dbx, address);
    }
    for (most = MIN(most, *count); most > 0; most--, --*count) {
        AUTO_BUFFER struct buffer item = {0};
        size_t taken = session_format_memory(dbx->session, address + size,
                                             (struct memory_format){unit.shape, unit.size}, &item);
        if (!taken)
            break;
        RESULT_ITEM("memory");
        fields_of_address(dbx->session, address + size);
        result_text("value", item.bytes);
        result_count("size_bytes", taken);
        buffer_format(&items, "%s%s", size ? " " : "", item.bytes);
        size += taken;
    }
    AUTO_FREE char *name = session_address_name(dbx->session, address);
    if (size > 0)
        terminal_print(stdout, "0x%016" PRIx64 ": %s%s%s\n", address, name ?: "",
                       name ? ":  " : " ", items.bytes);
    return size;
}

static struct error *print_items(struct dbx *dbx, const struct examine_request *request)
{
    struct examine *examine = dbx_state(dbx, &family);
    uint64_t count = request->count;
    if (request->end &&
        (request->end < request->address || request->end - request->address >= MOST_ITEMS))
        return error_of_kind(
            ERROR_USAGE, "the second address must be above the first, by less than %d", MOST_ITEMS);
    if (request->end)
        count = (request->end - request->address) / request->unit.size + 1;
    examine->generation = session_generation(dbx->session);
    examine->is_in_code = request->unit.shape == 'i';
    for (examine->next = request->address;
         count > 0 && (!request->end || examine->next <= request->end);) {
        size_t size = print_line(dbx, request->unit, examine->next, &count);
        if (size == 0)
            return error_of_kind(ERROR_UNAVAILABLE, "cannot access address 0x%" PRIx64,
                                 examine->next);
        examine->next += size;
        examine->last =
            examine->next - (strchr("is", request->unit.shape) ? size : request->unit.size);
    }
    return NULL;
}

/* Reads [COUNT][FORMAT], and returns whether `text` is just that. */
static bool parse_format(const char *text, struct examine_request *request)
{
    char *name = (char *)text + strspn(text, " ");
    uint64_t count = isdigit((unsigned char)*name) ? strtoull(name, &name, 10) : 0;
    name += strspn(name, " ");
    size_t i = 0;
    while (i < COUNT_OF(units) && strcmp(name, units[i].name) != 0)
        i++;
    if (i < COUNT_OF(units))
        request->unit = units[i];
    else if (*name)
        return false;
    request->count = count;
    return true;
}

/* gdb's way puts the format first, and gives shape and size a letter each: x/4gx ADDRESS. */
static struct error *parse_leading_format(const char **text, struct examine_request *request)
{
    static const char sizes[] = "bhwg";
    char *letter;
    struct examine_unit unit = {.shape = 'x'};
    request->count = strtoull(*text + 1, &letter, 10);
    for (; *letter && *letter != ' '; letter++) {
        if (strchr(sizes, *letter))
            unit.size = 1U << (strchr(sizes, *letter) - sizes);
        else if (strchr("xzduotcfsia", *letter))
            unit.shape = *letter == 'z' ? 'x' : *letter;
        else
            return error_of_kind(
                ERROR_USAGE,
                "a format before the address takes one of xzduotcfsia and one of bhwg");
    }
    if (strchr("csi", unit.shape))
        unit.size = 1;
    else if (unit.shape == 'a' || (unit.shape == 'f' && unit.size != 4))
        unit.size = 8;
    unit.size = unit.size ?: 4;
    request->unit = unit;
    *text = letter;
    return NULL;
}

static struct error *default_address(struct dbx *dbx, struct examine_request *request)
{
    const struct examine *examine = dbx_state(dbx, &family);
    struct frame_info frame;
    AUTO_ERROR struct error *has_no_frame = session_current_frame(dbx->session, &frame);
    bool is_fresh = examine->is_in_code && examine->generation == session_generation(dbx->session);
    request->address =
        request->unit.shape == 'i' && !is_fresh && !has_no_frame ? frame.pc : examine->next;
    return request->address ? NULL : error_of_kind(ERROR_STATE, "give an address to start from");
}

static struct error *parse_addresses(struct dbx *dbx, const char *text,
                                     struct examine_request *request)
{
    AUTO_WORDS struct words parts = {0};
    bool is_function;
    words_split_expressions(&parts, text);
    if (parts.count > 2)
        return error_of_kind(ERROR_USAGE, "give one address, or a first and a last");
    if (parts.count == 1 && (!*parts.items[0] || strcmp(parts.items[0], "+") == 0))
        return default_address(dbx, request);
    TRY(session_evaluate_address(dbx->session, parts.items[0], &request->address, &is_function));
    if (parts.count == 2)
        return session_evaluate_address(dbx->session, parts.items[1], &request->end, &is_function);
    if (is_function && request->unit.shape == 'i' && !request->count)
        request->end = MAX(session_function_end(dbx->session, request->address), 1) - 1;
    return NULL;
}

static struct error *parse_request(struct dbx *dbx, const char *text,
                                   struct examine_request *request)
{
    TRY(session_need_program(dbx->session));
    AUTO_FREE char *addresses = string_copy(text);
    char *slash = strrchr(addresses, '/');
    const char *rest = addresses;
    bool leads = *text == '/' && isalnum((unsigned char)text[1]);
    if (slash && !(leads && strchr(text, ' ')) && parse_format(slash + 1, request))
        *slash = '\0';
    else if (leads)
        TRY(parse_leading_format(&rest, request));
    else if (slash && !strpbrk(slash, ")]"))
        return error_of_kind(ERROR_USAGE, "bad format %s; `help examine` lists the formats", slash);
    if (request->count > MOST_ITEMS)
        return error_of_kind(ERROR_USAGE, "the count can be at most %d", MOST_ITEMS);
    return parse_addresses(dbx, rest, request);
}

/* ADDRESS=FORMAT shows the address itself. */
static struct error *print_address(struct dbx *dbx, const char *text, const char *equals,
                                   struct examine_unit unit)
{
    AUTO_FREE char *address = string_copy_part(text, equals - text);
    AUTO_BUFFER struct buffer shown = {0};
    uint64_t number;
    TRY(session_evaluate_integer(dbx->session, address, &number));
    session_format_bits(dbx->session, number, (struct memory_format){unit.shape, unit.size},
                        &shown);
    result_text("value", shown.bytes);
    terminal_print(stdout, "%s\n", shown.bytes);
    return NULL;
}

/* Sets $_ and $__, and makes Enter show as many items again. */
static void note_examined(struct dbx *dbx, const char *command,
                          const struct examine_request *request)
{
    const struct examine *examine = dbx_state(dbx, &family);
    AUTO_BUFFER struct buffer contents = {0};
    uint64_t count = request->end && request->unit.shape != 'i'
                         ? (examine->next - request->address) / request->unit.size
                         : request->count;
    AUTO_FREE char *again = string_format("%s +/%" PRIu64, command, count);
    shell_repeat_as(dbx->shell, again);
    session_set_address(dbx->session, "_", examine->last);
    if (request->unit.size <= sizeof(int64_t) &&
        session_format_memory(dbx->session, examine->last,
                              (struct memory_format){'d', request->unit.size}, &contents))
        session_set_integer(dbx->session, "__", strtoll(contents.bytes, NULL, 10));
}

struct error *examine_aside(struct dbx *dbx, const char *text)
{
    struct examine *examine = dbx_state(dbx, &family), before = *examine;
    struct examine_request request = {.unit = units[0]};
    TRY(parse_request(dbx, text, &request));
    request.count = request.count ?: 1;
    struct error *error = print_items(dbx, &request);
    *examine = before;
    return error;
}

static struct error *run_examine(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct examine *examine = dbx_state(dbx, &family);
    struct examine_request request = {.unit = examine->unit.size ? examine->unit : units[0]};
    const char *equals = strrchr(call->text, '=');
    if (equals && parse_format(equals + 1, &request))
        return print_address(dbx, call->text, equals, request.unit);
    TRY(parse_request(dbx, call->text, &request));
    request.count = request.count ?: 1;
    examine->unit = request.unit;
    TRY(print_items(dbx, &request));
    note_examined(dbx, "examine", &request);
    return NULL;
}

static struct error *run_dis(struct shell *shell, const struct invocation *call)
{
    struct examine_request request = {.unit = *instruction_unit};
    if (*call->text == '/' && call->text[1] && strchr("smr", call->text[1]))
        return dbx_run_formatted(shell, "disassemble %s", call->text);
    if (text_is_number(call->text) && strlen(call->text) < SHORTEST_ADDRESS)
        return error_of_kind(ERROR_USAGE,
                             "cannot access address %s: `dis` shows instructions; for a handler, "
                             "use `disable %s`",
                             call->text, call->text);
    TRY(parse_request(dbx_of(shell), call->text, &request));
    request.unit = *instruction_unit;
    request.count = request.count ?: DEFAULT_INSTRUCTIONS;
    TRY(print_items(dbx_of(shell), &request));
    note_examined(dbx_of(shell), "dis", &request);
    return NULL;
}

static void print_register(UNUSED void *context, const char *name, const char *contents)
{
    /* Two blanks part a number from the name of its address, or from the flags that it has. */
    const char *note = text_starts_with(contents, "0x") ? strstr(contents, "  ") : NULL;
    AUTO_FREE char *value =
        string_copy_part(contents, note ? (size_t)(note - contents) : strlen(contents));
    RESULT_ITEM("registers");
    result_text("name", name);
    result_text(*value == '<' ? "problem" : "value", value);
    result_text("note", note ? note + strlen("  ") : NULL);
    terminal_print(stdout, "%-8s %s\n", name, contents);
}

static struct error *show_named_registers(struct session *session, char *const *names)
{
    struct frame_info frame;
    TRY(session_current_frame(session, &frame));
    for (; *names; names++) {
        const char *name = *names + (**names == '$');
        AUTO_FREE char *contents = NULL;
        TRY(session_describe_register(session, frame.handle, name, &contents));
        print_register(NULL, name, contents);
    }
    return NULL;
}

static struct error *run_regs(struct shell *shell, const struct invocation *call)
{
    bool with_floats = call->argc == 2 && strcasecmp(call->argv[1], "-f") == 0;
    struct frame_info frame;
    if (call->argc > 1 && *call->argv[1] != '-')
        return show_named_registers(session_of(shell), call->argv + 1);
    if (call->argc > 1 + with_floats)
        return command_usage_error(call->command);
    TRY(session_current_frame(session_of(shell), &frame));
    AUTO_FREE char *label = show_frame_label(&frame);
    result_number("thread", frame.handle.thread);
    printf("current thread: t@%d\ncurrent frame:  %s\n", frame.handle.thread, label);
    return session_each_register(session_of(shell), frame.handle, with_floats, print_register,
                                 NULL);
}

static const struct command commands[] = {
    {
        .name = "examine",
        .synonyms = "x",
        .arguments = "[ADDRESS] [/[COUNT][FORMAT]]\nFIRST, LAST [/FORMAT]\nADDRESS=FORMAT",
        .summary = "Show memory",
        .help =
            "The address and the format go on from the last use. Formats, for 1, 2, 4 and 8 "
            "bytes:\n"
            "  B x X Lx  hexadecimal    n d D Ld  decimal    b o O Lo  octal    u U Lu  unsigned\n"
            "  f F E     float, double, long double          c w       character, wide character\n"
            "  s W       string, wide string                 a         address\n"
            "  i         instruction\n"
            "A format in front of the address is read as gdb's: x/4gx $sp.",
        .example = "examine buffer/16B\nx $sp/8a",
        .flags = COMMAND_RAW | COMMAND_REDIRECTS | COMMAND_REPEATS,
        .run = run_examine,
        .complete = complete_expression,
    },
    {
        .name = "dis",
        .arguments = "[ADDRESS | FUNCTION] [/COUNT]\nFIRST, LAST",
        .summary = "Show machine instructions",
        .help = "Alone it starts at the current instruction, or goes on from the last use.\n/s, /m "
                "and /r in front are those of \"disassemble\".",
        .example = "dis main\ndis $pc/20",
        .flags = COMMAND_RAW | COMMAND_REDIRECTS | COMMAND_REPEATS,
        .run = run_dis,
        .complete = complete_function,
    },
    {
        .name = "regs",
        .arguments = "[-f | NAME...]",
        .summary = "Show the registers of the current frame",
        .help = "With -f or -F, the vector and floating-point registers too.",
        .example = "regs",
        .run = run_regs,
    },
    {0},
};

static const struct dbx_family family = {
    .title = "Machine", .order = 45, .commands = commands, .state_size = sizeof(struct examine)};
DBX_FAMILY(family);
