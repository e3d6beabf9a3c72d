/* print, assign, call and dump. */
#include "commands/dbx/value_commands.h"

#include "commands/dbx/completers.h"
#include "commands/shell/results.h"
#include "commands/shell/standard_output.h"
#include "engine/focus.h"

/* After a command that takes no expression, the sign would have redirected the output. */
static struct error *suggest_redirection(struct error *error, const char *text)
{
    if (!error || error->kind == ERROR_UNAVAILABLE ||
        !(strstr(text, " > ") || strstr(text, " >> ") || strstr(text, " | ")))
        return error;
    AUTO_ERROR struct error *plain = error;
    return error_of_kind(plain->kind, "%s (to redirect the output, use `rprint`)", plain->message);
}

static struct error *run_print(struct shell *shell, const struct invocation *call)
{
    CLEANUP(print_request_deinit) struct print_request request;
    TRY(print_request_init(&request, dbx_of(shell), call->text));
    request.is_recorded = true;
    ARRAY_FOREACH(text, &request.expressions)
        TRY(suggest_redirection(print_expression(dbx_of(shell), &request, *text), *text));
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
    result_list("values");
    if (info.kind == TYPE_VOID || info.kind == TYPE_UNKNOWN)
        return NULL;
    return print_variable(
        dbx, &(struct print_request){print_default_format(dbx), .is_recorded = true}, result);
}

static struct error *run_call(struct shell *shell, const struct invocation *call)
{
    variable_handle result;
    if (*call->text == '/')
        return dbx_run_formatted(shell, "print %s", call->text);
    standard_output_flush();
    TRY(session_evaluate(session_of(shell), NULL, call->text, EVALUATE_FOR_EFFECT, &result));
    struct error *error = print_result_of_call(dbx_of(shell), result);
    session_release_variables(session_of(shell), result);
    return error;
}

struct error *print_frame_variables(struct dbx *dbx, struct frame_handle frame,
                                    enum frame_variables which, const char *margin,
                                    const char *list)
{
    static const char *const nouns[] = {"variables", "arguments", "locals"};
    AUTO_ARRAY variable_handle_array variables = {0};
    TRY(session_frame_variables(dbx->session, frame, &variables));
    variable_handle first = variables.count ? variables.items[0] : 0;
    for (size_t index = variables.count; which != FRAME_VARIABLES_ALL && index-- > 0;) {
        struct variable_info info = {0};
        error_destroy(session_variable(dbx->session, variables.items[index], &info));
        if (info.is_parameter != (which == FRAME_VARIABLES_PARAMETERS))
            ARRAY_REMOVE(&variables, index);
    }
    result_list(list);
    if (!variables.count)
        printf("%s(no %s)\n", margin, nouns[which]);
    struct error *error = print_variables(dbx, &variables, margin, list);
    if (first)
        session_release_variables(dbx->session, first);
    return error;
}

static struct error *run_dump(struct shell *shell, const struct invocation *call)
{
    const char *option = call->argv[1] ?: "";
    enum frame_variables which = strcmp(option, "-a") == 0   ? FRAME_VARIABLES_PARAMETERS
                                 : strcmp(option, "-l") == 0 ? FRAME_VARIABLES_LOCALS
                                                             : FRAME_VARIABLES_ALL;
    int first = which == FRAME_VARIABLES_ALL ? 1 : 2;
    struct frame_handle frame;
    if (call->argc > first + 1)
        return command_usage_error(call->command);
    TRY(session_frame_of_function(session_of(shell), call->argv[first], &frame));
    return print_frame_variables(dbx_of(shell), frame, which, "", "values");
}

static const struct command commands[] = {
    {
        .name = "print",
        .arguments = "[-f FORMAT | -F FORMAT] [-l] [-L] [-o] [+d] [+p] [+r] [--] EXPRESSION[, "
                     "...]\n/x|z|o|t|d|u|a|c|f|s[r] EXPRESSION[, ...]",
        .summary = "Show the values of C or C++ expressions",
        .help =
            "Beyond C there are slices (a[2..5], p[0..n-1]), registers ($rax, $arg1 to $arg6),\n"
            "and names from other scopes (`file.c`name, function`name). $ is the last value,\n"
            "$$ the one before, and $3 the third; \"help set\" has the other $ names.\n"
            "  -f  show each number by a printf format; -F also leaves \"NAME = \" out\n"
            "  -l  show a string's bare text\n"
            "  -L  do not cut long strings and arrays, or deep structures\n"
            "  -o  show enumerations as numbers\n"
            "  +d  show a C++ object as its declared class, not its real one\n"
            "  +p  show the members of std::string, std::vector and the like\n"
            "  +r  leave inherited members out",
        .example = "print *node, node->name\nprint -f %#x flags\nprint samples[0..9]",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_REPEATS,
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
        .arguments = "[-a | -l] [FUNCTION]",
        .summary = "Show the parameters and local variables of an active function",
        .help = "-a shows only the parameters, and -l only the local variables.",
        .example = "dump main",
        .run = run_dump,
        .complete = complete_function,
    },
    {0},
};

static const struct dbx_setting settings[] = {
    {"output_base", "10", "2|8|10|16", "The base in which integers are shown", NULL},
    {"output_compact", "auto", "auto|on|off", "Members fill lines; auto is on at a terminal", NULL},
    {"output_max_depth", "auto", "auto|NUMBER",
     "Levels shown of a value; 0 for all; auto is 4 for compact values at a terminal", NULL},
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
