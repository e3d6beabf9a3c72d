/* The open or last experiment as the debugger's commands see it. */
#ifndef COMMANDS_DBX_ANALYZE_H
#define COMMANDS_DBX_ANALYZE_H

#include "collector/live/live.h"
#include "commands/dbx/session.h"
#include "commands/print/print.h"

/* Families that come later may use the functions below in their `init`. */
enum { ANALYZE_FAMILY_ORDER = 60 };

#define ANALYZE_TITLE "Asking the profiler"

struct live *analyze_live(const struct session *session);
struct print_session *analyze_print_session(const struct session *session);

/* The user's view of the experiment, read up to this moment. Fails if there has been none. */
MUST_USE struct error *analyze_view(struct session *session, struct view **view);

/* Narrows `selection` to what `analyze -last` covers, and gives how long that ran. */
uint64_t analyze_select_last(struct session *session, struct selection *selection);

/* Changes whenever another experiment opens. */
unsigned analyze_experiment_number(const struct session *session);

#endif
