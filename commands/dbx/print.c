/* print, assign, call and dump. */
#include "commands/dbx/print.h"

#include "commands/dbx/expression_list.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "debugger/values/machine.h"
#include "debugger/values/pattern.h"

#include <ctype.h>

/* What `print -L` shows at most; memory that a wild length names has to end somewhere. */
enum { LONGEST_STRING = 1 << 24, MOST_ELEMENTS = 1 << 20 };

static struct format_options default_format(struct session *session)
{
    return (struct format_options){
        .multiline = true,
        .dynamic_types = session_setting_is_on(session, "output_dynamic_type"),
        .raw_classes = !session_setting_is_on(session, "output_pretty_print"),
        .base = strtoul(session_setting(session, "output_base"), NULL, 10),
        .max_string =
            MIN(session_setting_number(session, "output_max_string_length") ?: LONGEST_STRING,
                LONGEST_STRING),
        .max_elements = session_setting_number(session, "output_max_array_length") ?: MOST_ELEMENTS,
    };
}

static struct error *read_pattern(struct print_request *request, const char **text)
{
    const char *start = *text + strspn(*text, " \t");
    bool is_quoted = *start == '"' || *start == '\'';
    size_t length =
        is_quoted ? strcspn(start + 1, *start == '"' ? "\"" : "'") : strcspn(start, " \t");
    if (is_quoted && !start[length + 1])
        return error_format("the format's closing quote is missing");
    free(request->pattern);
    request->format.pattern = request->pattern = string_copy_part(start + is_quoted, length);
    *text = start + length + (is_quoted ? 2 : 0);
    return pattern_check(request->pattern);
}

static bool is_option(const char *text)
{
    if ((*text != '-' && *text != '+') || !text[1] ||
        !strchr(*text == '-' ? "fFlLdpro" : "ldpr", text[1]))
        return false;
    if (strchr("fF", text[1]) && text[2] && strchr("\"'%", text[2]))
        return true;
    /* `print -d * 2` negates a variable. */
    const char *rest = text + 2 + strspn(text + 2, " \t");
    return rest > text + 2 && *rest &&
           !(strchr("*+-/%&<>=|^?,", *rest) && isspace((unsigned char)rest[1]));
}

static struct error *read_option(struct print_request *request, const char **text)
{
    bool is_on = **text == '-';
    char letter = (*text)[1];
    *text += 2;
    if (letter == 'F' || (letter == 'l' && is_on))
        request->has_no_name = true;
    if (letter == 'f' || letter == 'F')
        return read_pattern(request, text);
    if (letter == 'l')
        request->format.bare_strings = is_on;
    if (letter == 'd')
        request->format.dynamic_types = is_on;
    if (letter == 'p')
        request->format.raw_classes = !is_on;
    if (letter == 'o')
        request->format.ordinals = true;
    if (letter == 'r')
        request->format.omits_bases = !is_on;
    if (letter == 'L') {
        request->format.max_string = LONGEST_STRING;
        request->format.max_elements = MOST_ELEMENTS;
    }
    return NULL;
}

struct error *print_request_init(struct print_request *request, struct session *session,
                                 const char *text)
{
    *request = (struct print_request){.format = default_format(session)};
    while (is_option(text)) {
        TRY(read_option(request, &text));
        text += strspn(text, " \t");
    }
    if (text_starts_with(text, "--") && isspace((unsigned char)text[2]))
        text += 2;
    expression_list_split(text, &request->expressions);
    return NULL;
}

void print_request_deinit(struct print_request *request)
{
    string_array_deinit(&request->expressions);
    free(request->pattern);
}

/* Refuses before anything is called. */
static struct error *check_type_is_known(struct session *session, const char *text)
{
    struct scope scope = visit_scope(session);
    struct expression *expression;
    struct type *type;
    TRY(expression_compile(&scope, text, &expression));
    struct error *error = expression_type(expression, NULL, &type);
    if (!error && type_bare(type)->kind == TYPE_UNKNOWN)
        error = error_format("no debug information gives the type; cast it, as in `print (int)%s`",
                             text);
    expression_destroy(expression);
    return error;
}

/* A value that is gone is an answer; a bad pointer is a failure. */
static struct error *check_printable(const struct value *value)
{
    uint8_t first;
    enum type_kind kind = type_bare(value->type)->kind;
    bool is_stored =
        value->place == VALUE_IN_MEMORY && kind != TYPE_FUNCTION && type_size(value->type) > 0;
    return is_stored ? value_read(value, &first, 1) : NULL;
}

static void print_value(const struct print_request *request, const char *text, struct value *value)
{
    struct format_options format = request->format;
    bool is_message = *text == '"' && type_bare(value->type)->kind == TYPE_ARRAY;
    format.bare_strings |= is_message;
    AUTO_FREE char *shown = format_value(value, &format);
    if (request->has_no_name || is_message)
        terminal_print(stdout, "%s\n", shown);
    else
        terminal_print(stdout, "%s = %s\n", text, shown);
}

struct error *print_expression(struct session *session, const struct print_request *request,
                               const char *text)
{
    struct machine_register unused;
    const char *variable = *text == '$' ? shell_variable(session->shell, text + 1) : NULL;
    if (variable && !machine_find_register(text + 1, &unused)) {
        terminal_print(stdout, "%s = %s\n", text, variable);
        return NULL;
    }
    struct expression *expression;
    struct value *value;
    TRY(check_type_is_known(session, text));
    TRY(visit_evaluate(session, text, &expression, &value));
    struct error *error = error_prefix(check_printable(value), "%s", text);
    if (!error)
        print_value(request, text, value);
    expression_destroy(expression);
    return error;
}

static struct error *run_print(struct shell *shell, const struct invocation *call)
{
    if (*call->text == '/') { /* gdb's print/x */
        AUTO_FREE char *command = string_format("p%s", call->text);
        return shell_run_text(shell, command);
    }
    CLEANUP(print_request_deinit) struct print_request request;
    TRY(print_request_init(&request, session_of(shell), call->text));
    ARRAY_FOREACH(text, &request.expressions)
        TRY(print_expression(session_of(shell), &request, *text));
    return NULL;
}

static struct error *run_assign(struct shell *shell, const struct invocation *call)
{
    struct scope scope = visit_scope(session_of(shell));
    struct expression *expression;
    struct value *value;
    TRY(expression_compile(&scope, call->text, &expression));
    bool assigns = expression_is_assignment(expression);
    expression_destroy(expression);
    if (!assigns)
        return command_usage_error(call->command);
    TRY(visit_evaluate(session_of(shell), call->text, &expression, &value));
    expression_destroy(expression);
    return NULL;
}

static struct error *run_call(struct shell *shell, const struct invocation *call)
{
    struct expression *expression;
    struct value *value;
    TRY(visit_evaluate(session_of(shell), call->text, &expression, &value));
    enum type_kind kind = type_bare(value->type)->kind;
    if (kind != TYPE_VOID && kind != TYPE_UNKNOWN && kind != TYPE_FUNCTION)
        print_value(&(struct print_request){.format = default_format(session_of(shell))},
                    call->text, value);
    expression_destroy(expression);
    return kind == TYPE_FUNCTION ? error_format("add the arguments, as in `call %s()`", call->text)
                                 : NULL;
}

static struct error *find_active(struct session *session, const char *name,
                                 const struct frame **frame)
{
    TRY(visit_need_frame(session, frame));
    *frame = name ? stack_find_function((*frame)->stack, name) : visit_function_frame(session);
    if (!*frame)
        return error_format("%s is not active in this thread; `where` shows what is",
                            name ?: "the function being visited");
    if (!(*frame)->source.has_die)
        return error_format("%s has no debug information; compile with -g",
                            frame_function_name(*frame));
    return NULL;
}

static struct error *run_dump(struct shell *shell, const struct invocation *call)
{
    const struct frame *frame;
    if (call->argc > 2)
        return command_usage_error(call->command);
    TRY(find_active(session_of(shell), call->argv[1], &frame));
    struct format_options format = default_format(session_of(shell));
    AUTO_FREE char *text = format_locals(frame, &format);
    terminal_print(stdout, "%s\n", *text ? text : "(no variables)");
    return NULL;
}

static const struct command commands[] = {
    {
        .name = "print",
        .arguments = "[-f FORMAT | -F FORMAT] [-l] [-L] [-o] [+d] [+p] [+r] [--] EXPRESSION[, ...]",
        .summary = "Show the values of C or C++ expressions",
        .help =
            "Beyond C there are slices (a[2..5], p[0..n-1]), registers ($rax, $arg1 to $arg6),\n"
            "and names from other scopes (`file.c`name, function`name).\n"
            "  -f  show each number by a printf format; -F also leaves \"NAME = \" out\n"
            "  -l  show a string's bare text\n"
            "  -L  do not cut long strings and arrays\n"
            "  -o  show enumerations as numbers\n"
            "  +d  show a C++ object as its declared class, not its real one\n"
            "  +p  show the members of std::string, std::vector and the like\n"
            "  +r  leave inherited members out",
        .example = "print *node, node->name\nprint -f %#x flags\nprint samples[0..9]",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_print,
        .complete = visit_complete_expression,
    },
    {
        .name = "assign",
        .arguments = "VARIABLE = EXPRESSION",
        .summary = "Change a variable, memory or a register",
        .example = "assign node->count = 0",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_assign,
        .complete = visit_complete_expression,
    },
    {
        .name = "call",
        .arguments = "FUNCTION([ARGUMENT, ...])",
        .summary = "Call a function of the program in the current thread",
        .help = "If the call crashes or is interrupted, the thread is put back as it was.\n"
                "Without debug information, cast the call to see its result.",
        .example = "call dump_tree(root, \"after\")\ncall (int)getpid()",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_call,
        .complete = visit_complete_expression,
    },
    {
        .name = "dump",
        .arguments = "[FUNCTION]",
        .summary = "Show the parameters and local variables of an active function",
        .example = "dump main",
        .flags = COMMAND_REDIRECTS,
        .run = run_dump,
        .complete = visit_complete_function,
    },
    {0},
};

static const struct session_setting settings[] = {
    {"output_base", "10", "2|8|10|16", "The base in which integers are shown", NULL},
    {"output_dynamic_type", "on", "on|off", "Show a C++ object as its most derived class", NULL},
    {"output_max_array_length", "200", NULL, "Elements shown of an array; 0 for all", NULL},
    {"output_max_string_length", "4096", NULL, "Characters shown of a string; 0 for all", NULL},
    {"output_pretty_print", "on", "on|off",
     "Show the contents of standard C++ strings, vectors and smart pointers", NULL},
    {0},
};

static const struct session_family family = {
    .title = "Data", .order = 41, .commands = commands, .settings = settings};
SESSION_FAMILY(family);
