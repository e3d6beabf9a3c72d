/* OLD: use commands/print/interpreter.h with a view of your own. */
#ifndef COMMANDS_PRINT_PRINT_H
#define COMMANDS_PRINT_PRINT_H

#include "commands/print/interpreter_state.h"

#define print_session print_interpreter
#define print_session_shell print_interpreter_shell
#define print_session_run_words print_interpreter_run_words
#define print_session_show print_interpreter_show
#define print_session_view(session) ((session)->view)
#define print_session_add(session, path) view_add_experiment((session)->view, path)
#define print_session_clear(session) view_clear((session)->view)

static inline struct print_session *print_session_create(const char *buildid_directory)
{
    struct view *view = memory_allocate(sizeof *view);
    view_init(view, buildid_directory);
    return print_interpreter_create(view);
}

static inline struct error *print_session_destroy(struct print_session *session)
{
    AUTO_FREE struct view *view = session->view;
    struct error *error = print_interpreter_destroy(session);
    view_deinit(view);
    return error;
}

#endif
