/* What is sent to the client: responses, events and progress. */
#include "commands/dap/adapter_state.h"

#include "commands/shell/terminal.h"

#include <inttypes.h>

static json_t *event_of(const char *name, json_t *body)
{
    json_t *event = client_link_begin("event");
    field_put_text(event, "event", name);
    field_put(event, "body", body);
    return event;
}

/* No event may come before the response to `initialize`. */
void adapter_send_event(struct adapter *adapter, const char *name, json_t *body)
{
    if (adapter->client.is_known)
        client_link_send(&adapter->link, event_of(name, body));
    else
        json_decref(body);
}

void adapter_send_later(struct adapter *adapter, const char *name, json_t *body)
{
    if (adapter->request && !adapter->request->is_answered)
        json_array_append_new(adapter->request->later_events, event_of(name, body));
    else
        adapter_send_event(adapter, name, body);
}

void adapter_send_output(struct adapter *adapter, const char *category, const char *bytes,
                         size_t size)
{
    if (!size)
        return;
    json_t *body = json_pack("{ss}", "category", category);
    field_put_bytes(body, "output", bytes, size);
    adapter_send_event(adapter, "output", body);
}

static json_t *progress_of(const struct active_request *request)
{
    json_t *body = json_object();
    field_put_format(body, "progressId", "%" PRId64, field_number(request->message, "seq"));
    return body;
}

void adapter_show_progress(struct adapter *adapter, const char *title, bool is_cancellable)
{
    struct active_request *request = adapter->request;
    if (!adapter->client.has_progress || request->has_progress || request->is_answered)
        return;
    json_t *body = progress_of(request);
    field_put_text(body, "title", title);
    field_put_number(body, "requestId", field_number(request->message, "seq"));
    field_put_flag(body, "cancellable", is_cancellable);
    request->has_progress = true;
    adapter_send_event(adapter, "progressStart", body);
}

void adapter_invalidate(struct adapter *adapter, const char *area)
{
    if (adapter->client.has_invalidation && adapter->view == VIEW_STOPPED)
        adapter_send_later(adapter, "invalidated", json_pack("{s[s]}", "areas", area));
}

struct error *adapter_check_cancelled(struct adapter *adapter)
{
    client_link_receive(&adapter->link);
    return adapter->request->is_cancelled || adapter->link.is_broken
               ? error_of_kind(ERROR_INTERRUPTED, "the request was cancelled")
               : NULL;
}

static void put_failure(const struct adapter *adapter, const struct error *error, json_t *response)
{
    const struct active_request *request = adapter->request;
    unsigned flags = request->type ? request->type->flags : 0;
    bool is_running =
        error->kind == ERROR_STATE && session_state(adapter->session) == SESSION_RUNNING;
    field_put_text(response, "message",
                   error->kind == ERROR_INTERRUPTED           ? "cancelled"
                   : is_running && flags & REQUEST_NEEDS_STOP ? "notStopped"
                                                              : error->message);
    json_t *detail = field_put(field_put(response, "body", json_object()), "error", json_object());
    field_put_number(detail, "id", error->kind + 1);
    field_put_text(detail, "format", error->message);
    field_put_flag(detail, "showUser", flags & REQUEST_SHOWS_ERROR);
}

static void take_output(struct adapter *adapter, json_t *body)
{
    AUTO_BUFFER struct buffer text = {0};
    console_text_take(&adapter->console, &text);
    bool ends_line = text.size && text.bytes[text.size - 1] == '\n';
    field_put_bytes(body, "result", buffer_string(&text), text.size - ends_line);
    field_put_number(body, "variablesReference", 0);
}

void adapter_respond(struct adapter *adapter, struct error *error)
{
    struct active_request *request = adapter->request;
    if (request->is_answered) {
        terminal_error(error);
        return;
    }
    request->is_answered = true;
    if (request->takes_output && !error)
        take_output(adapter, request->body);
    if (request->takes_output)
        console_text_send(adapter);
    if (request->has_progress)
        adapter_send_event(adapter, "progressEnd", progress_of(request));

    json_t *response = client_link_begin("response");
    const char *command = field_text(request->message, "command") ?: "";
    field_put_number(response, "request_seq", field_number(request->message, "seq"));
    field_put_flag(response, "success", !error);
    field_put_bytes(response, "command", command, strlen(command));
    if (error)
        put_failure(adapter, error, response);
    else if (json_object_size(request->body))
        field_put(response, "body", json_incref(request->body));
    error_destroy(error);
    client_link_send(&adapter->link, response);
    for (size_t index = 0; index < json_array_size(request->later_events); index++)
        client_link_send(&adapter->link, json_incref(json_array_get(request->later_events, index)));
}
