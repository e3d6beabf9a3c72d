/* The messages of log points. {EXPRESSION} stands for a value, and {{, }}, \{ and \} for a brace.
 */
#include "commands/dap/adapter_state.h"

#include "common/text.h"
#include "engine/focus.h"

static void append_value(struct adapter *adapter, const char *text, struct buffer *out)
{
    struct format_options format = reference_format(adapter, NULL);
    AUTO_FREE char *value = NULL;
    variable_handle variable;
    format.bare_strings = true;
    AUTO_ERROR struct error *error =
        session_evaluate(adapter->session, NULL, text, EVALUATE_TO_SHOW, &variable)
            ?: session_format_variable(adapter->session, variable, &format, &value);
    if (error)
        buffer_format(out, "<%s>", error->message);
    else
        buffer_append_string(out, value);
}

/* Without an adapter, this only checks the braces. */
static struct error *expand(struct adapter *adapter, const char *message, struct buffer *out)
{
    for (const char *at = message; *at; at++) {
        bool is_escape = (at[1] == '{' || at[1] == '}') && (at[0] == '\\' || at[0] == at[1]);
        if (is_escape || *at != '{') {
            at += is_escape;
            buffer_append_char(out, *at);
            continue;
        }
        size_t length = text_unnested_length(++at, "}");
        if (!at[length])
            return error_of_kind(ERROR_USAGE,
                                 "the message has a { with no }; write {{ for a brace");
        AUTO_FREE char *text = string_copy_part(at, length);
        if (adapter)
            append_value(adapter, text, out);
        at += length;
    }
    return NULL;
}

struct error *log_points_check(const char *message)
{
    AUTO_BUFFER struct buffer text = {0};
    return expand(NULL, message, &text);
}

void log_points_send(struct adapter *adapter, const struct client_breakpoint *breakpoint)
{
    AUTO_BUFFER struct buffer text = {0};
    struct frame_info frame;
    error_destroy(expand(adapter, field_text(breakpoint->asked, "logMessage"), &text));
    buffer_append_char(&text, '\n');
    json_t *body = json_pack("{ss}", "category", "console");
    field_put_text(body, "output", text.bytes);
    if (!error_occurred(session_current_frame(adapter->session, &frame)) && frame.line > 0 &&
        field_put(body, "source", client_describe_source(adapter, frame.file)))
        client_put_line(adapter, body, frame.line);
    target_streams_flush(adapter);
    adapter_send_event(adapter, "output", body);
}
