/* gdb's info: each topic is the dbx command that shows the same. */
#include "commands/dbx/completers.h"
#include "commands/shell/terminal.h"
#include "common/suggestion.h"
#include "common/text.h"
#include "engine/handlers.h"

/* A topic may be cut short, and then the first that fits is meant. */
static const struct info_topic {
    const char *name;
    const char *alone, *with_arguments; /* the commands; NULL where that form does not exist */
    const char *advice;                 /* for the form that does not exist */
} topics[] = {
    {"breakpoints", "status -v", .with_arguments = "status -v"},
    {"watchpoints", "status -v -w", .with_arguments = "status -v -w"},
    {"threads", "threads", .advice = "\"thread N\" shows where one thread is"},
    {"locals", "dump -l", .advice = "\"print NAME\" shows one variable"},
    {"args", "dump -a", .advice = "\"print NAME\" shows one parameter"},
    {"registers", "regs", .with_arguments = "regs"},
    {"stack", "where", .with_arguments = "where"},
    {"frame", "frame -v", .advice = "\"frame -v NUMBER\" chooses a frame and describes it"},
    {"signals", "handle", .with_arguments = "handle"},
    {"display", "display", .advice = "\"display\" lists them all"},
    {"skip", "skip list", .advice = "\"skip list\" lists them all"},
    {"inferiors", "processes", .advice = "\"processes\" lists them all"},
    {"handle", "handle", .with_arguments = "handle"},
    {"all-registers", "regs -f", .with_arguments = "regs"},
    {"address", NULL, "print -- &", "give the name of a variable or function"},
    {"symbol", NULL, "whereis -a", "give an address"},
    {"line", "whereis -l", .with_arguments = "whereis -l"},
    {"source", "file -v", .advice = "\"file FILE\" chooses another file"},
    {"sources", "files", .with_arguments = "files"},
    {"sharedlibrary", "loadobject", .with_arguments = "loadobject"},
    {"functions", "funcs", .with_arguments = "funcs"},
    {"variables", "vars", .with_arguments = "vars"},
    {"files", "loadobject", .advice = "\"loadobject REGEX\" lists some of them"},
    {"target", "loadobject", .advice = "\"loadobject REGEX\" lists some of them"},
    {"proc", "proc",
     .advice = "\"proc -map\" lists the mappings, and \"sh cat /proc/$pid/status\" "
               "and the like show the rest"},
    {"program", "proc", .advice = "\"processes\" lists every process"},
    {"float", "regs -f", .with_arguments = "regs"},
    {"vector", "regs -f", .with_arguments = "regs"},
    {"macro", NULL, "macro", "give the name of a macro"},
    {"macros", "macro", .advice = "\"macro NAME\" shows one macro"},
    {"types", .advice = "\"whereis NAME\" finds a type, and \"whatis\" defines it"},
    {"scope", .advice = "\"dump FUNCTION\" shows the variables of an active function"},
    {"auxv", .advice = "\"sh od -tx8 /proc/$pid/auxv\" shows the vector"},
    {"vtbl", .advice = "\"x/8a *(void **)POINTER\" names the entries of an object's table"},
    {"pretty-printer", .advice = "\"natvis\" lists the views of your own types"},
    {"checkpoints", .advice = "\"pop\" goes back to before a call"},
    {"record", .advice = "\"pop\" goes back to before a call"},
};

static const struct info_topic *find_topic(const char *name)
{
    const struct info_topic *found = NULL;
    for (size_t i = COUNT_OF(topics); i-- > 0;) {
        if (strcmp(topics[i].name, name) == 0)
            return &topics[i];
        found = text_starts_with(topics[i].name, name) ? &topics[i] : found;
    }
    return found;
}

static struct error *unknown_topic(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        suggestion_consider(&suggestion, topics[i].name);
    if (suggestion.best)
        return error_of_kind(ERROR_USAGE, "\"info\" has no topic \"%s\"; did you mean \"%s\"?",
                             name, suggestion.best);
    return error_of_kind(ERROR_USAGE, "\"info\" has no topic \"%s\"; \"help info\" lists them",
                         name);
}

/* A redirection is left to the dbx command, since in a pattern | is no pipe. */
static struct error *run_info(struct shell *shell, const struct invocation *call)
{
    size_t length = strcspn(call->text, " \t>|");
    AUTO_FREE char *name = string_copy_part(call->text, length);
    const char *rest = call->text + length + strspn(call->text + length, " \t");
    const struct info_topic *topic = find_topic(name);
    if (!topic)
        return unknown_topic(name);
    size_t first_length = strcspn(rest, " \t>|");
    if (strcmp(topic->name, "proc") == 0 && first_length &&
        strncmp("mappings", rest, first_length) == 0)
        return dbx_run_formatted(shell, "proc -map %s", rest + first_length);
    const char *command = first_length ? topic->with_arguments : topic->alone;
    if (command)
        return dbx_run_formatted(shell, text_ends_with(command, "&") ? "%s%s" : "%s %s", command,
                                 rest);
    return error_of_kind(ERROR_USAGE, "\"info %s\" %s; %s", topic->name,
                         topic->alone            ? "takes no such argument here"
                         : topic->with_arguments ? "needs an argument"
                                                 : "is not supported",
                         topic->advice);
}

static void complete_info(struct shell *shell, struct completion *completion)
{
    const struct info_topic *topic = completion->argc > 1 ? find_topic(completion->argv[1]) : NULL;
    for (size_t i = 0; completion->argc == 1 && i < COUNT_OF(topics); i++)
        if (topics[i].alone || topics[i].with_arguments)
            completion_offer(completion, topics[i].name);
    if (topic && strcmp(topic->name, "proc") == 0)
        completion_offer(completion, "mappings");
    else if (topic && topic->with_arguments && *completion->prefix)
        complete_expression(shell, completion);
}

static void list_topics(struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (topics[i].alone || topics[i].with_arguments)
            buffer_format(out, "  %-15s %s\n", topics[i].name,
                          topics[i].alone ?: topics[i].with_arguments);
    buffer_format(out, "  %-15s %s", "proc mappings", "proc -map");
}

static const struct command commands[] = {
    {
        .name = "info",
        .synonyms = "i",
        .arguments = "TOPIC [ARGUMENT...]",
        .summary = "The same as \"status\", \"threads\", \"dump\", \"regs\" and so on",
        .add_help = list_topics,
        .example = "info breakpoints\ninfo line parse.c:120",
        .flags = COMMAND_NEEDS_ARGUMENTS | COMMAND_OWNS_OPERATORS,
        .run = run_info,
        .complete = complete_info,
    },
    {0},
};

static const struct dbx_family family = {.title = "gdb's words", .order = 85, .commands = commands};
DBX_FAMILY(family);
