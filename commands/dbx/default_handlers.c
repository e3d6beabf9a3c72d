#include "commands/dbx/default_handlers.h"

#include "commands/dbx/handler_commands.h"
#include "commands/shell/terminal.h"

static const struct dbx_family family = {.state_size = sizeof(bool)}; /* is at a terminal */
DBX_FAMILY(family);

static bool has_handler(const struct session *session, const char *kind)
{
    struct handler_info handler;
    for (int id = 0; (id = session_handler_after(session, id));)
        if (session_handler(session, id, &handler) &&
            strcmp(handler.request->event.kind, kind) == 0)
            return true;
    return false;
}

void default_handlers_add(struct dbx *dbx)
{
    const bool *is_at_terminal = dbx_state(dbx, &family);
    const char *kind = *is_at_terminal ? session_failure_event(dbx->session) : NULL;
    if (kind && !has_handler(dbx->session, kind))
        terminal_error(handler_commands_add(
            dbx->shell, &(struct handler_request){.action = HANDLER_STOP, .event.kind = kind},
            &(int){0}));
}

void default_handlers_at_terminal(struct dbx *dbx)
{
    *(bool *)dbx_state(dbx, &family) = true;
    default_handlers_add(dbx);
}
