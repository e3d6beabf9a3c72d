#include "commands/dbx/completers.h"

#include "common/os/signal_names.h"
#include "engine/program_names.h"

static void offer(const char *word, void *completion)
{
    completion_offer(completion, word);
}

void complete_expression(struct shell *shell, struct completion *completion)
{
    session_complete(session_of(shell), NAMES_EXPRESSIONS, completion->prefix, offer, completion);
}

void complete_function(struct shell *shell, struct completion *completion)
{
    session_complete(session_of(shell), NAMES_FUNCTIONS, completion->prefix, offer, completion);
}

void complete_source_file(struct shell *shell, struct completion *completion)
{
    session_complete(session_of(shell), NAMES_FILES, completion->prefix, offer, completion);
}

void complete_signal(UNUSED struct shell *shell, struct completion *completion)
{
    for (int signal = 1; signal < NSIG; signal++)
        completion_offer(completion, signals_name(signal).text);
}

void complete_syscall(struct shell *shell, struct completion *completion)
{
    session_complete(session_of(shell), NAMES_SYSCALLS, completion->prefix, offer, completion);
}
