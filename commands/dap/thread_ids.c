/* The client knows the threads of all processes as one list. Their IDs count from 1 in each run, so
 * with one process they are the N of t@N. */
#include "commands/dap/adapter_state.h"

#include "common/os/procfs.h"
#include "engine/focus.h"
#include "engine/process_list.h"

#include <inttypes.h>

static uint64_t key_of(int process, int thread)
{
    return (uint64_t)process << 32 | (uint32_t)thread;
}

static int compare_id(const void *id, const void *thread)
{
    return COMPARE(*(const int64_t *)id, ((const struct known_thread *)thread)->id);
}

static struct known_thread *find_thread(const struct thread_ids *ids, int64_t id)
{
    return ARRAY_SEARCH(&ids->threads, &id, compare_id);
}

static void tell(struct adapter *adapter, const char *reason, int id)
{
    adapter_send_event(adapter, "thread", json_pack("{sssi}", "reason", reason, "threadId", id));
}

void thread_ids_add(struct adapter *adapter, struct thread_identity identity)
{
    struct thread_ids *ids = &adapter->threads;
    uint64_t *id = table_insert(&ids->by_number, key_of(identity.process, identity.number));
    if (*id) {
        find_thread(ids, (int64_t)*id)->identity = identity;
        return;
    }
    *id = (uint64_t)++ids->last_id;
    ARRAY_PUSH(&ids->threads, (struct known_thread){ids->last_id, identity});
    tell(adapter, "started", ids->last_id);
}

void thread_ids_remove(struct adapter *adapter, int process, int thread)
{
    struct thread_ids *ids = &adapter->threads;
    uint64_t id;
    if (!table_remove(&ids->by_number, key_of(process, thread), &id))
        return;
    ARRAY_REMOVE(&ids->threads, find_thread(ids, (int64_t)id) - ids->threads.items);
    tell(adapter, "exited", (int)id);
}

void thread_ids_update(struct adapter *adapter)
{
    AUTO_ARRAY thread_identity_array now = {0};
    CLEANUP(table_deinit) struct table present = {0};
    session_list_threads(adapter->session, &now);
    ARRAY_FOREACH(thread, &now) {
        table_insert(&present, key_of(thread->process, thread->number));
        thread_ids_add(adapter, *thread);
    }
    for (size_t index = adapter->threads.threads.count; index-- > 0;) {
        struct thread_identity known = adapter->threads.threads.items[index].identity;
        if (!table_find(&present, key_of(known.process, known.number)))
            thread_ids_remove(adapter, known.process, known.number);
    }
}

void thread_ids_reset(struct adapter *adapter, bool tells)
{
    ARRAY_FOREACH(thread, &adapter->threads.threads)
        if (tells)
            tell(adapter, "exited", thread->id);
    ARRAY_DEINIT(&adapter->threads.threads);
    table_deinit(&adapter->threads.by_number);
    adapter->threads = (struct thread_ids){0};
}

int thread_ids_current(const struct adapter *adapter)
{
    const struct thread_ids *ids = &adapter->threads;
    const uint64_t *id =
        table_find(&ids->by_number, key_of(session_current_process(adapter->session),
                                           session_current_thread(adapter->session)));
    return id ? (int)*id : ids->threads.count ? ids->threads.items[0].id : 0;
}

struct error *thread_ids_enter(struct adapter *adapter, const json_t *arguments, int *thread)
{
    int64_t id = field_number(arguments, "threadId");
    const struct known_thread *known = find_thread(&adapter->threads, id);
    if (!known)
        return error_of_kind(ERROR_NOT_FOUND, "there is no thread %" PRId64, id);
    *thread = known->identity.number;
    return known->identity.process == session_current_process(adapter->session)
               ? NULL
               : session_select_process(adapter->session, known->identity.process);
}

static struct error *list_threads(struct adapter *adapter, UNUSED const json_t *arguments,
                                  json_t *body)
{
    json_t *list = field_put(body, "threads", json_array());
    if (adapter->view == VIEW_NOT_STARTED || adapter->view == VIEW_ENDED)
        return NULL;
    thread_ids_update(adapter);
    ARRAY_FOREACH(known, &adapter->threads.threads) {
        const struct thread_identity *thread = &known->identity;
        AUTO_FREE char *name = thread->process ? procfs_status_field(thread->tid, "Name") : NULL;
        AUTO_FREE char *process = session_has_family(adapter->session)
                                      ? string_format("process %d ", thread->process)
                                      : NULL;
        json_t *item = field_add_item(list);
        field_put_number(item, "id", known->id);
        field_put_format(item, "name", "%st@%d (l@%d)%s%s", process ?: "", thread->number,
                         thread->tid, name ? " " : "", name ?: "");
    }
    return NULL;
}

static const struct request_type requests[] = {{"threads", "", .run = list_threads}, {0}};
REQUEST_TABLE(requests);
