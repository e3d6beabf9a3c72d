#include "engine/user_views.h"

#include "engine/session_state.h"

struct error *session_load_views(struct session *session, const char *path)
{
    struct natvis_summary summary;
    TRY(natvis_load(&session->natvis, path, &summary));
    ARRAY_FOREACH(problem, summary.problems)
        notifier_send(&session->notifier, NOTICE_WARNING, "%s; the entry is not used", *problem);
    return NULL;
}

struct error *session_unload_views(struct session *session, const char *path)
{
    return natvis_unload(&session->natvis, path);
}

bool session_view_file(const struct session *session, size_t index, struct natvis_summary *result)
{
    if (index < session->natvis.files.count)
        *result = natvis_summarize(session->natvis.files.items[index]);
    return index < session->natvis.files.count;
}
