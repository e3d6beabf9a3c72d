/* cdbx-print: reports on experiments. */
#include "commands/print/interpreter.h"
#include "commands/shell/options.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"

#include <unistd.h>

static const char usage[] =
    "usage: cdbx-print [-COMMAND [ARGUMENT]]... [EXPERIMENT|GROUP]...\n"
    "Prints reports on experiments, by default the newest in this folder. Commands\n"
    "run from left to right, but settings after the last report run first. Each may\n"
    "be cut to a unique prefix. With no report, it prompts.\n"
    "\n"
    "  cdbx-print -limit 20 -functions -callers-callees -calltree test.1.er\n"
    "  cdbx-print -sample_select 3 -lines test.1.er\n"
    "  cdbx-print -compare on -fail_above 10 -functions before.er after.er\n"
    "  cdbx-print -export html profile.html test.1.er\n"
    "  cdbx-print -open\n"
    "  cdbx-print -watch 2 -functions\n"
    "\n"
    "Reports:    header overview functions callers-callees calltree lines pcs objects\n"
    "            source disasm asm threads processes programs samples statistics\n"
    "            allocs leaks growth heap locks io spans mpi races deadlocks advice\n"
    "            metric_list watch\n"
    "Selections: thread_select process_select rank_select sample_select span_select\n"
    "            time_select focus exclude\n"
    "Settings:   metrics sort limit printmode external compare fail_above pathmap\n"
    "            frames viewmode\n"
    "Files:      export open outfile appendfile script add_exp\n"
    "`cdbx-print -help COMMAND` explains one.\n";

struct command_line {
    struct words commands, experiments;
};

static void command_line_deinit(struct command_line *line)
{
    words_deinit(&line->commands);
    words_deinit(&line->experiments);
}

static void destroy_grammar(struct print_interpreter **interpreter)
{
    error_destroy(print_interpreter_destroy(*interpreter));
}

/* Every command's name is checked before any runs. */
static struct error *parse(struct options *options, int argc, char **argv,
                           struct command_line *line)
{
    struct view empty = {0};
    CLEANUP(destroy_grammar) struct print_interpreter *grammar = print_interpreter_create(&empty);
    int index = 1;
    for (;;) {
        TRY(options_take(options, argc, argv, &index));
        if (index == argc || !strcmp(argv[index], "--"))
            break;
        bool is_command = argv[index][0] == '-' && argv[index][1];
        const struct command *command;
        int count = 1;
        if (is_command)
            TRY(print_interpreter_parse(grammar, argc - index, argv + index, &command, &count));
        while (count--)
            words_add(is_command ? &line->commands : &line->experiments, argv[index++]);
    }
    while (++index < argc)
        words_add(&line->experiments, argv[index]);
    return NULL;
}

static struct error *run(struct print_interpreter *interpreter, struct view *view,
                         const struct command_line *line, int *status)
{
    struct shell *shell = print_interpreter_shell(interpreter);
    const struct words *commands = &line->commands;
    print_interpreter_stand_alone(interpreter);
    for (int i = 0; i < line->experiments.count; i++)
        TRY(view_add_experiment(view, line->experiments.items[i]));
    TRY(print_interpreter_plan(interpreter, commands->count, commands->items));
    TRY(print_interpreter_run_line(interpreter, commands->count, commands->items));
    TRY(print_interpreter_conclude(interpreter));
    if (!print_interpreter_has_reported(interpreter) && !shell_is_quitting(shell) &&
        (line->experiments.count ||
         print_interpreter_only_sets(interpreter, commands->count, commands->items))) {
        TRY(print_interpreter_need_experiment(interpreter));
        bool has_succeeded = shell_interact(shell);
        if (!isatty(STDIN_FILENO)) {
            *status = !has_succeeded;
            TRY(print_interpreter_conclude(interpreter));
        }
    }
    *status = shell_exit_status(shell, *status);
    return NULL;
}

int main(int argc, char **argv)
{
    CLEANUP(options_deinit) struct options options = {.program = "cdbx-print", .usage = usage};
    CLEANUP(command_line_deinit) struct command_line line = {0};
    if (terminal_error(options_init(&options)) ||
        terminal_error(parse(&options, argc, argv, &line)))
        return terminal_finish(1);
    CLEANUP(view_deinit) struct view view;
    view_init(&view, options.buildid_dir);
    struct print_interpreter *interpreter = print_interpreter_create(&view);
    int status = 0;
    if (terminal_error(run(interpreter, &view, &line, &status)))
        status = 1;
    if (terminal_error(print_interpreter_destroy(interpreter)))
        status = 1;
    return terminal_finish(status);
}
