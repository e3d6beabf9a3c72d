/* The exception filters. All but `signal` are events of `stop`, whose words are the condition. */
#include "commands/dap/adapter_state.h"

#include "commands/dbx/handler_syntax.h"
#include "commands/shell/terminal.h"
#include "common/os/signal_names.h"
#include "engine/memory_tools.h"
#include "engine/running.h"

enum { MOST_FILTERS = 1000 };

static const struct exception_filter {
    const char *name, *label, *description;
    const char *condition_hint;  /* NULL if it takes no condition */
    const char *usual_condition; /* or NULL */
    bool is_default;
} filters[] = {
    {"throw", "C++ throw", "Stop where an exception is thrown",
     .condition_hint = "The exact type, such as std::bad_alloc"},
    {"panic", "Rust panic", "Stop where a thread panics", .is_default = true},
    {"signal", "Signals", "Stop when a signal arrives. A crash stops the program in any case",
     .condition_hint = "Signals, such as USR1 PIPE", .is_default = true},
    {"sanitizer", "Sanitizer report", "Stop when a sanitizer has printed a report",
     .is_default = true},
    {"heapsize", "Heap size", "Stop when the live heap passes a size. Starts collection",
     .condition_hint = "A size; 1GB if empty", .usual_condition = "1GB"},
    {"lockwait", "Lock wait", "Stop when a thread has waited long for a lock. Starts collection",
     .condition_hint = "A time; 100ms if empty", .usual_condition = "100ms"},
    {"deadlock", "Deadlock",
     .description = "Stop when threads wait for each other's locks. Starts collection"},
    {"iowait", "I/O wait",
     "Stop when a thread has been in one I/O call for long. Starts collection",
     .condition_hint = "A time; 1s if empty", .usual_condition = "1s"},
    {"slow", "Slow call", "Stop when a call of a function has taken long",
     .condition_hint = "A function and a time, such as parse 50ms"},
};

json_t *exception_filters_describe(void)
{
    json_t *list = json_array();
    for (const struct exception_filter *each = filters; each < filters + COUNT_OF(filters);
         each++) {
        json_t *item = field_add_item(list);
        field_put_text(item, "filter", each->name);
        field_put_text(item, "label", each->label);
        field_put_text(item, "description", each->description);
        field_put_flag(item, "default", each->is_default);
        field_put_flag(item, "supportsCondition", each->condition_hint != NULL);
        field_put_text(item, "conditionDescription", each->condition_hint);
    }
    return list;
}

static struct error *parse_signals(const char *text, bool named[NSIG])
{
    AUTO_FREE char *copy = string_copy(text);
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, " ,\t"));) {
        int signal = 0;
        if (*word)
            TRY(signals_parse(word, &signal));
        if (signal == SIGKILL)
            return error_format("KILL cannot be caught");
        named[signal] = true;
    }
    return NULL;
}

struct error *exception_filters_draft(const json_t *asked, struct handler_draft *draft)
{
    const char *name = field_text(asked, "filterId"), *condition = field_words(asked, "condition");
    const struct exception_filter *filter = filters;
    while (filter < filters + COUNT_OF(filters) && strcmp(filter->name, name) != 0)
        filter++;
    if (filter == filters + COUNT_OF(filters))
        return error_of_kind(ERROR_NOT_FOUND, "there is no filter \"%s\"", name);
    if (strcmp(name, "signal") == 0)
        return parse_signals(condition ?: "", (bool[NSIG]){0});
    /* Other adapters take a list here, which as the name of one type would never match. */
    if (strcmp(name, "throw") == 0 && condition && condition[strcspn(condition, ",<(")] == ',')
        return error_of_kind(
            ERROR_USAGE, "name one type; for another, enter \"stop throw TYPE\" in the console");
    const char *text = handler_draft_keep(
        draft, string_format("%s %s", name, condition ?: filter->usual_condition ?: ""));
    draft->request.is_unlisted = filter->is_default;
    return handler_syntax_parse(draft->session, text, draft);
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGSYS || signal == SIGTRAP;
}

/* The conditions of the filters with that name, as a list; null stands for none. */
static json_t *conditions_of(const struct adapter *adapter, const char *name)
{
    json_t *list = json_array();
    ARRAY_FOREACH(each, &adapter->breakpoints) {
        const char *condition = field_words(each->asked, "condition");
        if (each->group == BREAKPOINTS_FILTER && !each->problem &&
            strcmp(field_text(each->asked, "filterId"), name) == 0)
            json_array_append_new(list, condition ? json_string(condition) : json_null());
    }
    return list;
}

/* Without a condition, the signals are those that the user's commands had left caught at the start.
 * `catch` and `ignore` in the console hold until the filter itself is changed. */
static void apply_signal_filter(struct adapter *adapter)
{
    struct signal_filter *filter = &adapter->signals;
    json_auto_t *conditions = conditions_of(adapter, "signal");
    bool named[NSIG] = {0}, takes_usual = false;
    bool debugs = !field_flag(adapter->configuration.arguments, "noDebug");
    if (json_equal(conditions, filter->last))
        return;
    json_decref(filter->last);
    filter->last = json_incref(conditions);
    for (size_t index = 0; index < json_array_size(conditions); index++) {
        const char *text = json_string_value(json_array_get(conditions, index));
        takes_usual |= !text;
        error_destroy(parse_signals(text ?: "", named));
    }
    for (int signal = 1; signal < NSIG; signal++) {
        bool stops = debugs && (named[signal] ||
                                (filter->usual[signal] && (takes_usual || is_crash(signal))));
        if (stops != session_catches(adapter->session, signal))
            session_set_catch(adapter->session, signal, stops);
    }
}

static void apply_filters(struct adapter *adapter)
{
    json_auto_t *sanitizer = conditions_of(adapter, "sanitizer");
    if (!adapter->signals.has_usual)
        return;
    apply_signal_filter(adapter);
    if (!json_array_size(sanitizer))
        session_set_sanitizer_stops(adapter->session, SANITIZER_STOPS_NEVER);
}

void exception_filters_start(struct adapter *adapter)
{
    struct signal_filter *filter = &adapter->signals;
    json_auto_t *asked = json_array();
    json_auto_t *body = json_object();
    for (int signal = 1; signal < NSIG && !filter->has_usual; signal++)
        filter->usual[signal] = session_catches(adapter->session, signal);
    filter->has_usual = true;
    for (size_t index = 0; index < COUNT_OF(filters); index++)
        if (filters[index].is_default)
            field_put_text(field_add_item(asked), "filterId", filters[index].name);
    if (!filter->is_set)
        client_breakpoints_replace(adapter, BREAKPOINTS_FILTER, NULL, asked, body);
    json_decref(TAKE(filter->last));
    apply_filters(adapter);
}

static struct error *set_filters(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    const json_t *names = field_value(arguments, "filters");
    json_t *options = field_value(arguments, "filterOptions");
    json_auto_t *asked = json_array();
    if (json_array_size(names) + json_array_size(options) > MOST_FILTERS)
        return error_of_kind(ERROR_USAGE, "a request may set at most %d filters", MOST_FILTERS);
    for (size_t index = 0; index < json_array_size(names); index++)
        json_object_set(field_add_item(asked), "filterId", json_array_get(names, index));
    for (size_t index = 0; index < json_array_size(options); index++)
        TRY(fields_check(json_array_get(options, index), "filterId:text condition?text"));
    json_array_extend(asked, options);
    session_hold(adapter->session);
    adapter->signals.is_set = true;
    client_breakpoints_replace(adapter, BREAKPOINTS_FILTER, NULL, asked, body);
    apply_filters(adapter);
    return NULL;
}

static const struct request_type requests[] = {
    {"setExceptionBreakpoints", "filters?texts filterOptions?objects", .run = set_filters,
     .capabilities = "supportsExceptionFilterOptions"},
    {0},
};
REQUEST_TABLE(requests);
