#include "commands/dbx/targets.h"

#include "common/suggestion.h"
#include "common/symbols/names.h"
#include "debugger/control/debugger.h"
#include "debugger/process/signals.h"
#include "debugger/process/syscall.h"

void targets_complete_signal(UNUSED struct shell *shell, struct completion *completion)
{
    for (int signal = 1; signal < NSIG; signal++)
        completion_offer(completion, signals_name(signal).text);
}

void targets_complete_syscall(struct completion *completion)
{
    for (long number = 0; number < syscall_name_count(); number++)
        completion_offer(completion, syscall_name(number) ?: "");
}

struct guess {
    struct suggestion suggestion;
    char *best;
};

static void consider(const char *name, void *context)
{
    struct guess *guess = context;
    suggestion_consider(&guess->suggestion, name);
    if (guess->suggestion.best == name) {
        free(guess->best);
        guess->suggestion.best = guess->best = string_copy(name);
    }
}

static struct symbols *program_symbols(struct session *session)
{
    const struct process *process = debugger_process(session->debugger);
    return process && process->modules ? module_symbols(process->modules) : NULL;
}

bool targets_is_imported(struct session *session, const char *name)
{
    struct symbols *symbols = program_symbols(session);
    return symbols && debugger_process(session->debugger)->kind == PROCESS_IMAGE &&
           symbols_imports(symbols, name);
}

char *targets_suggest(struct session *session, const char *typed, bool is_file)
{
    struct symbols *symbols = program_symbols(session);
    struct guess guess = {.suggestion.typed = typed};
    if (symbols)
        (is_file ? symbols_complete_file : symbols_complete_function)(symbols, "", consider,
                                                                      &guess);
    return guess.best;
}
