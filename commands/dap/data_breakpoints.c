/* Breakpoints on data. A `dataId` is "ADDRESS BYTES FRAME EXPRESSION". While the expression still
 * names that object, the handler watches the expression, and so shows typed values and ends with
 * the object's frame. Otherwise it watches the bytes. */
#include "commands/dap/adapter_state.h"

#include "commands/dbx/event_syntax.h"
#include "common/text.h"
#include "engine/focus.h"
#include "engine/variable_objects.h"

#include <inttypes.h>

struct watched_data {
    uint64_t address, size;
    int reference;          /* one that has the frame of the expression, or 0 */
    const char *expression; /* or empty */
};

static struct error *parse_id(const char *text, struct watched_data *data)
{
    char *at;
    data->address = strtoull(text, &at, 16);
    data->size = strtoull(at, &at, 10);
    data->reference = (int)strtol(at, &at, 10);
    data->expression = at + (*at == ' ');
    return text_starts_with(text, "0x") && data->size && *at == ' '
               ? NULL
               : error_of_kind(ERROR_USAGE, "the \"dataId\" is not from \"dataBreakpointInfo\"");
}

/* Also makes the expression's frame current, as handlers are made there. */
static bool is_still_named(struct adapter *adapter, const struct watched_data *data)
{
    struct session *session = adapter->session;
    struct reference *context = NULL;
    struct object_place place;
    variable_handle variable;
    if (error_occurred(references_find(adapter, data->reference, true, &context)))
        error_destroy(references_find(adapter, data->reference, false, &context));
    if (reference_frame(context))
        error_destroy(session_select_frame(session, context->frame));
    adapter->references.console_frame = 0;
    return *data->expression &&
           !error_occurred(
               session_evaluate(session, NULL, data->expression, EVALUATE_TO_LOOK, &variable)
                   ?: session_variable_place(session, variable, &place)) &&
           place.address == data->address && place.size == data->size;
}

struct error *data_breakpoints_draft(struct adapter *adapter, const json_t *asked,
                                     struct handler_draft *draft)
{
    struct handler_request *request = &draft->request;
    const char *access = field_text(asked, "accessType") ?: "write";
    bool is_both = strcmp(access, "readWrite") == 0;
    bool reads = is_both || strcmp(access, "read") == 0;
    bool writes = is_both || strcmp(access, "write") == 0;
    struct watched_data data;
    TRY(parse_id(field_text(asked, "dataId"), &data));
    if (!reads && !writes)
        return error_of_kind(ERROR_USAGE, "\"accessType\" must be read, write or readWrite");
    if (is_still_named(adapter, &data) && !reads) {
        request->event.kind = "change";
        request->event.expression = request->typed = data.expression;
        return NULL;
    }
    if (!data.address)
        return error_format("%s has no address, so only its changes can be watched",
                            data.expression);
    request->event = (struct event_request){
        .kind = "access",
        .expression = handler_draft_keep(draft, string_format("0x%" PRIx64, data.address)),
        .size_expression = handler_draft_keep(draft, string_format("%" PRIu64, data.size)),
        .options = (reads ? EVENT_ON_READ : 0) | (writes ? EVENT_ON_WRITE : 0)};
    request->typed = handler_draft_keep(
        draft, string_format("%s%s %s, %s", reads ? "r" : "", writes ? "w" : "",
                             request->event.expression, request->event.size_expression));
    return NULL;
}

/* The caller frees `value->expression`. */
static struct error *find_value(struct adapter *adapter, const json_t *arguments,
                                struct reference *value, int *context_id)
{
    const char *name = field_text(arguments, "name");
    struct reference *context;
    if (field_number(arguments, "variablesReference")) {
        TRY(references_find(adapter, field_number(arguments, "variablesReference"), false,
                            &context));
        *context_id = context->id;
        return variable_lists_find(adapter, context, name, value);
    }
    TRY(references_enter(adapter, arguments, name, value));
    *context_id = (int)field_number(arguments, "frameId");
    value->expression = string_copy(name);
    return session_evaluate(adapter->session, reference_frame(value), name, EVALUATE_TO_LOOK,
                            &value->variable);
}

static struct error *find_data(struct adapter *adapter, const json_t *arguments,
                               struct watched_data *data, char **expression)
{
    struct reference value = {0};
    struct object_place place;
    if (field_flag(arguments, "asAddress")) {
        data->size = field_number(arguments, "bytes") ?: 1;
        return field_address(arguments, "name", &data->address);
    }
    struct error *error = find_value(adapter, arguments, &value, &data->reference);
    *expression = value.expression;
    TRY(error ?: session_variable_place(adapter->session, value.variable, &place));
    data->address = place.address;
    data->size = (uint64_t)field_number(arguments, "bytes") ?: place.size;
    return data->size && (place.address || (place.is_assignable && *expression))
               ? NULL
               : error_format("%s is not stored in the program, so it cannot be watched",
                              field_text(arguments, "name"));
}

static struct error *describe_data(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    struct watched_data data = {0};
    AUTO_FREE char *expression = NULL;
    AUTO_ERROR struct error *error = find_data(adapter, arguments, &data, &expression);
    if (error) {
        field_put(body, "dataId", json_null());
        field_put_text(body, "description", error->message);
        return NULL;
    }
    field_put_format(body, "dataId", "0x%" PRIx64 " %" PRIu64 " %d %s", data.address, data.size,
                     data.reference, expression ?: "");
    if (expression && !field_number(arguments, "bytes"))
        field_put_text(body, "description", expression);
    else
        field_put_format(body, "description", "%" PRIu64 " bytes at 0x%" PRIx64, data.size,
                         data.address);
    field_put(body, "accessTypes",
              data.address ? json_pack("[sss]", "read", "write", "readWrite")
                           : json_pack("[s]", "write"));
    return NULL;
}

static const struct request_type requests[] = {
    {"dataBreakpointInfo",
     "name:text variablesReference?integer frameId?integer bytes?count asAddress?flag",
     .run = describe_data, .capabilities = "supportsDataBreakpointBytes"},
    {0},
};
REQUEST_TABLE(requests);
