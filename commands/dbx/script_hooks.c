#include "commands/dbx/script_hooks.h"

#include "common/clock.h"
#include "engine/machine_state.h"
#include "engine/user_variables.h"
#include "engine/value_words.h"

enum { STATUS_FOR_SIGNAL = 128 };

#define ACTION_CHECK_PERIOD_NS (50 * NS_PER_MS)

struct hook_state {
    uint64_t next_check_ns; /* for an interrupt, of a loop in a handler's body */
};

static const struct dbx_family family;

static void quit_if_terminated(struct dbx *dbx)
{
    int signal = session_termination_signal(dbx->session);

    if (signal)
        shell_quit(dbx->shell, STATUS_FOR_SIGNAL + signal);
}

static void check_looping_action(struct dbx *dbx)
{
    struct hook_state *state = dbx_state(dbx, &family);
    uint64_t now_ns = clock_now_ns();

    if (now_ns < state->next_check_ns)
        return;
    state->next_check_ns = now_ns + ACTION_CHECK_PERIOD_NS;
    if (session_action_is_interrupted(dbx->session))
        shell_end_loops(dbx->shell);
}

static bool is_interrupted(void *context)
{
    struct dbx *dbx = context;
    bool interrupted = session_take_interrupt(dbx->session);

    if (shell_is_looping(dbx->shell) && session_state(dbx->session) == SESSION_ACTING)
        check_looping_action(dbx);
    quit_if_terminated(dbx);
    return interrupted || (dbx->host.is_interrupted && dbx->host.is_interrupted(dbx->host.context));
}

static bool wait_for_input(void *context, int descriptor)
{
    struct dbx *dbx = context;
    bool is_ready = session_wait_for_input(dbx->session, descriptor);

    quit_if_terminated(dbx);
    return is_ready;
}

static void before_exec(void *context)
{
    loop_restore_signals(session_loop(((struct dbx *)context)->session));
}

static struct error *confirm(void *context, const struct command *command)
{
    static const char *const enders[] = {"quit", "kill", "run", "rerun", "r", "start"};
    struct dbx *dbx = context;
    pid_t pid = session_pid(dbx->session);

    for (size_t i = 0; pid && i < COUNT_OF(enders); i++) {
        if (strcmp(enders[i], command->name) != 0 || !dbx_setting_is_on(dbx, "confirm"))
            continue;

        AUTO_FREE char *question = string_format("Process %d is being debugged. Give it up?", pid);
        return shell_ask(dbx->shell, question) ? NULL : error_format("not confirmed");
    }
    return NULL;
}

static struct error *test(void *context, const char *expression, bool *is_true)
{
    return session_test(((struct dbx *)context)->session, expression, is_true);
}

static struct error *evaluate(void *context, const char *expression, char **word)
{
    struct session *session = ((struct dbx *)context)->session;
    variable_handle result;

    if (word)
        return session_evaluate_word(session, expression, word);
    TRY(session_evaluate(session, NULL, expression, EVALUATE_FOR_EFFECT, &result));
    session_release_variables(session, result);
    return NULL;
}

static bool is_expression(void *context, const char *text)
{
    return !error_occurred(session_inspect_expression(((struct dbx *)context)->session, text,
                                                      &(struct expression_facts){0}));
}

/* `$_` is left to the environment, which has it too. */
static char *variable(void *context, const char *name)
{
    struct session *session = ((struct dbx *)context)->session;
    char *word = NULL;

    if (*name == '_' ? !name[1] : !session_has_variable(session, name))
        return NULL;

    AUTO_FREE char *text = string_format("$%s", name);
    error_destroy(session_evaluate_word(session, text, &word));
    return word;
}

static struct error *set_integer(void *context, const char *name, const int64_t *number)
{
    struct session *session = ((struct dbx *)context)->session;

    if (number && session_is_register(name))
        return error_of_kind(ERROR_USAGE, "$%s is a register; give the variable another name",
                             name);
    if (number)
        session_set_integer(session, name, *number);
    else
        session_unset_variable(session, name);
    return NULL;
}

/* The variables that describe a stop are out of date while a condition is tested. */
static const char *lend_variable(void *context, const char *name)
{
    struct dbx *dbx = context;
    bool is_stale = session_state(dbx->session) == SESSION_RUNNING && strcmp(name, "pid") != 0;

    return is_stale ? NULL : shell_variable(dbx->shell, name);
}

void script_hooks_install(struct dbx *dbx)
{
    shell_set_hooks(dbx->shell, (struct shell_hooks){.wait = wait_for_input,
                                                     .is_interrupted = is_interrupted,
                                                     .before_exec = before_exec,
                                                     .confirm = confirm,
                                                     .test = test,
                                                     .evaluate = evaluate,
                                                     .is_expression = is_expression,
                                                     .variable = variable,
                                                     .set_integer = set_integer});
    session_lend_variables(dbx->session, lend_variable);
}

static void run_stop_hook(struct dbx *dbx)
{
    if (shell_has_function(dbx->shell, "hook-stop"))
        shell_fail(dbx->shell, shell_run_text(dbx->shell, "hook-stop"));
}

static void set_paging(struct dbx *dbx, const char *value)
{
    shell_set_paging(dbx->shell, strcmp(value, "on") == 0);
}

static const struct dbx_setting settings[] = {
    {"confirm", "off", "on|off", "At a terminal, ask before a command gives up the process", NULL},
    {"output_pager", "on", "on|off", "At a terminal, show long output through $PAGER", set_paging},
    {0},
};

/* The hook comes last, since it may resume the target. */
static const struct dbx_family family = {.order = 99,
                                         .settings = settings,
                                         .state_size = sizeof(struct hook_state),
                                         .stop_shown = run_stop_hook};
DBX_FAMILY(family);
