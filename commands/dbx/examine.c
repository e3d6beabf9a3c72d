/* examine, dis and regs. */
#include "commands/dbx/expression_list.h"
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "debugger/values/format.h"
#include "debugger/values/literal.h"
#include "debugger/values/machine.h"
#include "debugger/values/number.h"
#include "debugger/values/variable.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    DEFAULT_INSTRUCTIONS = 10,
    MOST_ITEMS = 1 << 20,
    LONGEST_STRING = 4096,
    BYTES_PER_LINE = 16
};

/* `shape` is the letter of printf; or `i` for an instruction, or `a` for an address. */
struct unit {
    const char *name;
    char shape;
    unsigned size;
};

/* clang-format off */
static const struct unit units[] = {
    {"X", 'x', 4}, {"i", 'i', 1}, {"x", 'x', 2}, {"Lx", 'x', 8}, {"LX", 'x', 8}, {"lx", 'x', 8},
    {"d", 'd', 2}, {"D", 'd', 4}, {"Ld", 'd', 8}, {"LD", 'd', 8}, {"ld", 'd', 8}, {"n", 'd', 1},
    {"u", 'u', 2}, {"U", 'u', 4}, {"Lu", 'u', 8},
    {"o", 'o', 2}, {"O", 'o', 4}, {"Lo", 'o', 8}, {"b", 'o', 1}, {"B", 'x', 1},
    {"c", 'c', 1}, {"w", 'c', 4}, {"s", 's', 1}, {"W", 's', 4},
    {"f", 'f', 4}, {"F", 'f', 8}, {"g", 'f', 8}, {"E", 'f', 16}, {"a", 'a', 8}, {"p", 'a', 8},
};
/* clang-format on */

static const struct unit *const instruction_unit = &units[1];

struct examine {
    struct unit unit; /* the last used; zeroed before the first */
    uint64_t next;
    bool is_in_code;     /* `next` follows an instruction */
    uint64_t generation; /* of the process when `next` was set */
};

struct request {
    struct unit unit;
    uint64_t address;
    uint64_t end;   /* inclusive; 0 if a count is given instead */
    uint64_t count; /* 0 if not given */
};

static const struct session_family family;

static void append_item(struct buffer *out, struct process *process, struct unit unit,
                        __int128 bits)
{
    int size = (int)unit.size;
    uint64_t number = (uint64_t)bits;
    AUTO_FREE char *name = unit.shape == 'a' ? format_address_name(process, number) : NULL;
    switch (unit.shape) {
    case 'd':
        buffer_format(out, "%" PRId64, (int64_t)number_extend(bits, size * 8, true));
        break;
    case 'u':
        buffer_format(out, "%" PRIu64, number);
        break;
    case 'o':
        buffer_format(out, "0%0*" PRIo64, (size * 8 + 2) / 3, number);
        break;
    case 'c':
        literal_append_text(out, &bits, 1, size, '\'');
        break;
    case 'f':
        literal_append_real(out, number_load_real(&bits, size), size);
        break;
    default:
        buffer_format(out, "0x%0*" PRIx64, size * 2, number);
        break;
    }
    if (name)
        buffer_format(out, " <%s>", name);
}

/* Prints up to `*count` items on one line. Returns the bytes taken, or 0 if there are none. */
static size_t print_line(struct process *process, struct unit unit, uint64_t address,
                         uint64_t *count)
{
    AUTO_BUFFER struct buffer items = {0};
    size_t size = 0, most = unit.shape == 'a' ? 1 : unit.size == 1 ? 8 : BYTES_PER_LINE / unit.size;
    if (unit.shape == 'i' || unit.shape == 's')
        --*count;
    if (unit.shape == 'i')
        return show_instruction(process, address);
    if (unit.shape == 's')
        size = literal_append_string_at(&items, process, address, unit.size, LONGEST_STRING, '"');
    for (size_t i = 0; unit.shape != 's' && i<most && * count> 0; i++, --*count) {
        __int128 bits = 0;
        if (process_read_some(process, address + size, &bits, unit.size) != unit.size)
            break;
        buffer_append_string(&items, i ? " " : "");
        append_item(&items, process, unit, bits);
        size += unit.size;
    }
    AUTO_FREE char *name = format_address_name(process, address);
    if (size > 0)
        terminal_print(stdout, "0x%016" PRIx64 ": %s%s%s\n", address, name ?: "",
                       name ? ":  " : " ", items.bytes);
    return size;
}

static struct error *print_items(struct session *session, const struct request *request)
{
    struct examine *examine = session_state(session, &family);
    struct process *process = debugger_process(session->debugger);
    uint64_t count = request->count;
    if (request->end &&
        (request->end < request->address || request->end - request->address >= MOST_ITEMS))
        return error_format("the second address must be above the first, by less than %d",
                            MOST_ITEMS);
    if (request->end)
        count = (request->end - request->address) / request->unit.size + 1;
    examine->generation = process->generation;
    examine->is_in_code = request->unit.shape == 'i';
    for (examine->next = request->address;
         count > 0 && (!request->end || examine->next <= request->end);) {
        size_t size = print_line(process, request->unit, examine->next, &count);
        if (size == 0)
            return error_format("cannot access address 0x%" PRIx64, examine->next);
        examine->next += size;
    }
    return NULL;
}

/* Reads [COUNT][FORMAT], and returns whether `text` is just that. */
static bool parse_format(const char *text, struct request *request)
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
static struct error *parse_leading_format(const char **text, struct request *request)
{
    static const char sizes[] = "bhwg";
    char *letter;
    struct unit unit = {.shape = 'x'};
    request->count = strtoull(*text + 1, &letter, 10);
    for (; *letter && *letter != ' '; letter++) {
        if (strchr(sizes, *letter))
            unit.size = 1U << (strchr(sizes, *letter) - sizes);
        else if (strchr("xduocfsia", *letter))
            unit.shape = *letter;
        else
            return error_format(
                "a format before the address takes one of xduocfsia and one of bhwg");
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

/* A number or pointer gives its value, and anything else its own address. */
static struct error *evaluate_address(struct session *session, const char *text, uint64_t *address,
                                      bool *is_function)
{
    struct expression *expression;
    struct value *value;
    TRY(visit_evaluate(session, text, &expression, &value));
    *is_function = type_bare(value->type)->kind == TYPE_FUNCTION;
    bool is_number = type_is_scalar(value->type) && type_bare(value->type)->kind != TYPE_FLOAT;
    struct error *error =
        is_number ? value_as_integer(value, address) : value_address(value, address);
    expression_destroy(expression);
    return error_prefix(error, "%s", text);
}

static struct error *default_address(struct session *session, struct request *request)
{
    const struct examine *examine = session_state(session, &family);
    const struct frame *frame = visit_frame(session);
    bool is_fresh = examine->is_in_code &&
                    examine->generation == debugger_process(session->debugger)->generation;
    request->address = request->unit.shape == 'i' && !is_fresh && frame ? frame->pc : examine->next;
    return request->address ? NULL : error_format("give an address to start from");
}

static void extend_to_function_end(struct process *process, struct request *request)
{
    struct module *module = process_module_at(process, request->address);
    struct symbols_range range;
    if (!module || !module_symbols(module))
        return;
    symbols_code_at(module_symbols(module), request->address - module->bias, &range);
    request->end = range.end - 1 + module->bias;
}

static struct error *parse_addresses(struct session *session, const char *text,
                                     struct request *request)
{
    CLEANUP(string_array_deinit) string_array parts = {0};
    bool is_function;
    expression_list_split(text, &parts);
    if (parts.count > 2)
        return error_format("give one address, or a first and a last");
    if (parts.count == 1 && (!*parts.items[0] || strcmp(parts.items[0], "+") == 0))
        return default_address(session, request);
    TRY(evaluate_address(session, parts.items[0], &request->address, &is_function));
    if (parts.count == 2)
        return evaluate_address(session, parts.items[1], &request->end, &is_function);
    if (is_function && request->unit.shape == 'i' && !request->count)
        extend_to_function_end(debugger_process(session->debugger), request);
    return NULL;
}

static struct error *parse_request(struct session *session, const char *text,
                                   struct request *request)
{
    struct process *process;
    TRY(visit_need_process(session, &process));
    AUTO_FREE char *addresses = string_copy(text);
    char *slash = strrchr(addresses, '/');
    const char *rest = addresses;
    bool leads = *text == '/' && isalnum((unsigned char)text[1]);
    if (slash && !(leads && strchr(text, ' ')) && parse_format(slash + 1, request))
        *slash = '\0';
    else if (leads)
        TRY(parse_leading_format(&rest, request));
    else if (slash && !strpbrk(slash, ")]"))
        return error_format("bad format %s; `help examine` lists the formats", slash);
    if (request->count > MOST_ITEMS)
        return error_format("the count can be at most %d", MOST_ITEMS);
    return parse_addresses(session, rest, request);
}

/* ADDRESS=FORMAT shows the address itself. */
static struct error *print_address(struct session *session, const char *text, const char *equals,
                                   struct unit unit)
{
    AUTO_FREE char *address = string_copy_part(text, equals - text);
    AUTO_BUFFER struct buffer shown = {0};
    uint64_t number;
    TRY(visit_evaluate_integer(session, address, &number));
    append_item(&shown, debugger_process(session->debugger), unit, number);
    terminal_print(stdout, "%s\n", shown.bytes);
    return NULL;
}

static struct error *run_examine(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct examine *examine = session_state(session, &family);
    struct request request = {.unit = examine->unit.size ? examine->unit : units[0]};
    const char *equals = strrchr(call->text, '=');
    if (equals && parse_format(equals + 1, &request))
        return print_address(session, call->text, equals, request.unit);
    TRY(parse_request(session, call->text, &request));
    request.count = request.count ?: 1;
    examine->unit = request.unit;
    return print_items(session, &request);
}

static struct error *run_dis(struct shell *shell, const struct invocation *call)
{
    struct request request = {.unit = *instruction_unit};
    TRY(parse_request(session_of(shell), call->text, &request));
    request.unit = *instruction_unit;
    request.count = request.count ?: DEFAULT_INSTRUCTIONS;
    return print_items(session_of(shell), &request);
}

static char *describe_contents(const struct machine_register *description, struct value *value)
{
    if (description->kind == MACHINE_VECTOR || description->kind == MACHINE_EXTENDED_FLOAT)
        return format_value(value, &(struct format_options){0});
    uint64_t number = 0;
    AUTO_ERROR struct error *error = value_read(value, &number, description->size);
    if (error)
        return string_format("<%s>", error->message);
    AUTO_FREE char *note = description->kind == MACHINE_FLAGS
                               ? machine_flag_names(number)
                               : format_address_name(value->context->process, number);
    return string_format("0x%016" PRIx64 "%s%s", number, note ? "  " : "", note ?: "");
}

static struct error *run_regs(struct shell *shell, const struct invocation *call)
{
    bool with_floats = call->argc == 2 && strcasecmp(call->argv[1], "-f") == 0;
    const struct frame *frame;
    if (call->argc > 1 + with_floats)
        return command_usage_error(call->command);
    TRY(visit_need_frame(session_of(shell), &frame));
    struct type_pool types = {0};
    struct value_context context = {.process = frame->thread->process, .types = &types};
    const struct machine_register *all;
    struct error *error = NULL;
    AUTO_FREE char *label = show_frame_label(frame);
    printf("current thread: t@%d\ncurrent frame:  %s\n", frame->thread->number, label);
    for (size_t i = 0, count = machine_registers(&all); i < count && !error; i++) {
        struct value value;
        if (all[i].kind == MACHINE_VECTOR && !with_floats)
            break;
        error = variable_of_register(&context, frame, all[i].name, &value);
        AUTO_FREE char *text = error ? NULL : describe_contents(&all[i], &value);
        terminal_print(stdout, "%-8s %s\n", all[i].name, text ?: "");
    }
    value_context_deinit(&context);
    type_pool_deinit(&types);
    return error;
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
        .flags = COMMAND_RAW,
        .run = run_examine,
        .complete = visit_complete_expression,
    },
    {
        .name = "dis",
        .arguments = "[ADDRESS | FUNCTION] [/COUNT]\nFIRST, LAST",
        .summary = "Show machine instructions",
        .help = "Alone it starts at the current instruction, or goes on from the last use.",
        .example = "dis main\ndis $pc/20",
        .flags = COMMAND_RAW,
        .run = run_dis,
        .complete = visit_complete_function,
    },
    {
        .name = "regs",
        .arguments = "[-f]",
        .summary = "Show the registers of the current frame",
        .help = "With -f or -F, the vector and floating-point registers too.",
        .example = "regs",
        .flags = COMMAND_REDIRECTS,
        .run = run_regs,
    },
    {0},
};

static const struct session_family family = {
    .title = "Machine", .order = 45, .commands = commands, .state_size = sizeof(struct examine)};
SESSION_FAMILY(family);
