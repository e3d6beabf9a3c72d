/* print, assign, call and dump. */
#include "commands/dbx/value_commands.h"

#include "commands/dbx/completers.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "engine/focus.h"
#include "engine/machine_state.h"

#include <ctype.h>

/* The limits of `print -L`. Without them, a corrupt length could make the output endless. */
enum { LONGEST_STRING = 1 << 24, MOST_ELEMENTS = 1 << 20 };

static struct format_options default_format(struct dbx *dbx)
{
    return (struct format_options){
        .multiline = true,
        .children.dynamic_types = dbx_setting_is_on(dbx, "output_dynamic_type"),
        .children.raw_classes = !dbx_setting_is_on(dbx, "output_pretty_print"),
        .base = dbx_setting_number(dbx, "output_base"),
        .max_string = MIN(dbx_setting_number(dbx, "output_max_string_length") ?: LONGEST_STRING,
                          LONGEST_STRING),
        .max_elements = dbx_setting_number(dbx, "output_max_array_length") ?: MOST_ELEMENTS,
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
    return session_check_pattern(request->pattern);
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
        request->format.children.dynamic_types = is_on;
    if (letter == 'p')
        request->format.children.raw_classes = !is_on;
    if (letter == 'o')
        request->format.ordinals = true;
    if (letter == 'r')
        request->format.children.omits_bases = !is_on;
    if (letter == 'L') {
        request->format.max_string = LONGEST_STRING;
        request->format.max_elements = MOST_ELEMENTS;
    }
    return NULL;
}

struct error *print_request_init(struct print_request *request, struct dbx *dbx, const char *text)
{
    *request = (struct print_request){.format = default_format(dbx)};
    while (is_option(text)) {
        TRY(read_option(request, &text));
        text += strspn(text, " \t");
    }
    if (text_starts_with(text, "--") && isspace((unsigned char)text[2]))
        text += 2;
    words_split_expressions(&request->expressions, text);
    return NULL;
}

void print_request_deinit(struct print_request *request)
{
    words_deinit(&request->expressions);
    free(request->pattern);
}

static struct error *print_variable(struct session *session, const struct print_request *request,
                                    variable_handle variable)
{
    struct format_options format = request->format;
    struct variable_info info;
    AUTO_FREE char *shown = NULL;
    TRY(session_variable(session, variable, &info));
    bool is_message = *info.name == '"' && info.kind == TYPE_ARRAY;
    format.bare_strings |= is_message;
    TRY(session_format_variable(session, variable, &format, &shown));
    if (request->has_no_name || is_message)
        terminal_print(stdout, "%s\n", shown);
    else
        terminal_print(stdout, "%s = %s\n", info.name, shown);
    return NULL;
}

struct error *print_expression(struct dbx *dbx, const struct print_request *request,
                               const char *text)
{
    const char *of_shell = *text == '$' ? shell_variable(dbx->shell, text + 1) : NULL;
    if (of_shell && !session_is_register(text + 1)) {
        terminal_print(stdout, "%s = %s\n", text, of_shell);
        return NULL;
    }
    variable_handle variable;
    TRY(session_evaluate(dbx->session, NULL, text, EVALUATE_TO_SHOW, &variable));
    struct error *error = print_variable(dbx->session, request, variable);
    session_release_variables(dbx->session, variable);
    return error;
}

static struct error *run_print(struct shell *shell, const struct invocation *call)
{
    if (*call->text == '/') { /* gdb's print/x */
        AUTO_FREE char *command = string_format("p%s", call->text);
        return shell_run_text(shell, command);
    }
    CLEANUP(print_request_deinit) struct print_request request;
    TRY(print_request_init(&request, dbx_of(shell), call->text));
    ARRAY_FOREACH(text, &request.expressions)
        TRY(print_expression(dbx_of(shell), &request, *text));
    return NULL;
}

static struct error *run_assign(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct expression_facts facts;
    variable_handle result;
    TRY(session_inspect_expression(session, call->text, &facts));
    if (!facts.is_assignment)
        return command_usage_error(call->command);
    TRY(session_evaluate(session, NULL, call->text, EVALUATE_FOR_EFFECT, &result));
    session_release_variables(session, result);
    return NULL;
}

static struct error *print_result_of_call(struct dbx *dbx, variable_handle result)
{
    struct variable_info info;
    TRY(session_variable(dbx->session, result, &info));
    if (info.kind == TYPE_FUNCTION)
        return error_of_kind(ERROR_USAGE, "add the arguments, as in `call %s()`", info.name);
    if (info.kind == TYPE_VOID || info.kind == TYPE_UNKNOWN)
        return NULL;
    return print_variable(dbx->session, &(struct print_request){.format = default_format(dbx)},
                          result);
}

static struct error *run_call(struct shell *shell, const struct invocation *call)
{
    variable_handle result;
    TRY(session_evaluate(session_of(shell), NULL, call->text, EVALUATE_FOR_EFFECT, &result));
    struct error *error = print_result_of_call(dbx_of(shell), result);
    session_release_variables(session_of(shell), result);
    return error;
}

static struct error *run_dump(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct print_request request = {.format = default_format(dbx_of(shell))};
    AUTO_ARRAY variable_handle_array variables = {0};
    struct frame_handle frame;
    if (call->argc > 2)
        return command_usage_error(call->command);
    TRY(session_frame_of_function(session, call->argv[1], &frame));
    TRY(session_frame_variables(session, frame, &variables));
    if (!variables.count) {
        puts("(no variables)");
        return NULL;
    }
    struct error *error = NULL;
    ARRAY_FOREACH(variable, &variables)
        error = error ?: print_variable(session, &request, *variable);
    session_release_variables(session, variables.items[0]);
    return error;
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
        .complete = complete_expression,
    },
    {
        .name = "assign",
        .arguments = "VARIABLE = EXPRESSION",
        .summary = "Change a variable, memory or a register",
        .example = "assign node->count = 0",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_assign,
        .complete = complete_expression,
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
        .complete = complete_expression,
    },
    {
        .name = "dump",
        .arguments = "[FUNCTION]",
        .summary = "Show the parameters and local variables of an active function",
        .example = "dump main",
        .flags = COMMAND_REDIRECTS,
        .run = run_dump,
        .complete = complete_function,
    },
    {0},
};

static const struct dbx_setting settings[] = {
    {"output_base", "10", "2|8|10|16", "The base in which integers are shown", NULL},
    {"output_dynamic_type", "on", "on|off", "Show a C++ object as its most derived class", NULL},
    {"output_max_array_length", "200", NULL, "Elements shown of an array; 0 for all", NULL},
    {"output_max_string_length", "4096", NULL, "Characters shown of a string; 0 for all", NULL},
    {"output_pretty_print", "on", "on|off",
     "Show the contents of standard C++ strings, vectors and smart pointers", NULL},
    {0},
};

static const struct dbx_family family = {
    .title = "Data", .order = 41, .commands = commands, .settings = settings};
DBX_FAMILY(family);
