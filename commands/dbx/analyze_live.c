/* Sets up collector/live. This family comes first, so that it has chosen the user's frame before
 * any other reports a stop or runs the body of a handler. */
#include "commands/dbx/analyze.h"
#include "commands/dbx/visit.h"
#include "debugger/control/observer.h"

static const struct session_family family;

struct live *analyze_live(const struct session *session)
{
    return session_state(session, &family);
}

static void visit_user_frame(struct session *session)
{
    const struct frame *current = analyze_live(session)->is_own_event ? visit_frame(session) : NULL;

    if (current)
        visit_select_frame(session, live_user_frame(current->stack)->index);
}

static void on_stopped(void *data, UNUSED const struct stop *stop)
{
    visit_user_frame(data);
}

static void on_handler_fired(void *data, UNUSED struct handler *handler,
                             UNUSED struct thread *thread, UNUSED const char *message)
{
    visit_user_frame(data);
}

static const struct observer observer = {.stopped = on_stopped, .handler_fired = on_handler_fired};

static void init(struct session *session, void *state)
{
    live_init(state, session->debugger);
    debugger_subscribe(session->debugger, &observer, session);
}

/* Handlers use the collector's extension, which goes before this family does. */
static void finish(struct session *session, UNUSED void *state)
{
    handler_delete_all(session->debugger);
}

static void deinit(struct session *session, void *state)
{
    debugger_unsubscribe(session->debugger, &observer, session);
    live_deinit(state);
}

static const struct session_family family = {
    .order = 5,
    .state_size = sizeof(struct live),
    .init = init,
    .finish = finish,
    .deinit = deinit,
};
SESSION_FAMILY(family);
