#include "commands/shell/results.h"

#include "commands/shell/standard_output.h"
#include "common/array.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define LARGEST_EXACT_INTEGER ((INT64_C(1) << 53) - 1)

enum result_record_kind { RESULT_OF_COMMAND, RESULT_OF_EVENT, RESULT_OF_BLOCK };

/* A command, an event or a RESULT_COMMANDS block that has not ended. */
struct result_record {
    enum result_record_kind kind;
    enum result_commands how; /* of a block */
    struct result_record *outer;
    char *name;
    bool is_named;
    unsigned joined_count; /* of the running commands that add their fields to this one */
    json_t *fields;
    ARRAY(json_t *) open; /* the objects inside `fields` that are open */
    struct buffer text;
};

enum result_error_state { RESULT_ERROR_UNSENT, RESULT_ERROR_SENT, RESULT_ERROR_EXCUSED };

/* It is global because `stdout` is. */
static struct {
    int descriptor; /* or -1 */
    int write_error;
    struct result_record *innermost;
    enum result_error_state error_state; /* of the error that is being returned */
    void (*prelude)(void *context);
    void *context;
    bool is_in_prelude;
} stream = {.descriptor = -1};

static bool take_text(const char *bytes, size_t size)
{
    struct result_record *record = stream.innermost;
    if (record && record->kind != RESULT_OF_BLOCK && !json_object_size(record->fields))
        buffer_append(&record->text, bytes, size);
    return record;
}

struct error *results_start(void)
{
    stream.descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (stream.descriptor < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        struct error *error = error_system(errno, "--json needs standard output and error");
        stream.descriptor = -1;
        return error;
    }
    standard_output_intercept(take_text);
    return NULL;
}

struct error *results_stop(void)
{
    if (results_are_wanted())
        close(stream.descriptor);
    stream.descriptor = -1;
    return stream.write_error ? error_system(stream.write_error, "cannot write to standard output")
                              : NULL;
}

bool results_are_wanted(void)
{
    return stream.descriptor >= 0;
}

void results_set_prelude(void (*send_earlier)(void *context), void *context)
{
    stream.prelude = send_earlier;
    stream.context = context;
}

/* A line must not be cut short, even if the reader has made the descriptor non-blocking. */
static void write_line(const char *bytes, size_t size)
{
    while (size > 0 && !stream.write_error) {
        ssize_t count = write(stream.descriptor, bytes, size);
        if (count >= 0) {
            bytes += count;
            size -= (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){stream.descriptor, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            stream.write_error = errno;
        }
    }
}

static int append_dumped(const char *bytes, size_t size, void *line)
{
    buffer_append(line, bytes, size);
    return 0;
}

/* With all the digits that a double may need, 0.1 would be written as 0.10000000000000001. */
static bool needs_all_digits(json_t *value)
{
    const char *key;
    json_t *inner;
    size_t index;
    if (json_is_real(value)) {
        AUTO_FREE char *text = string_format("%.*g", DBL_DIG, json_real_value(value));
        return strtod(text, NULL) != json_real_value(value);
    }
    bool needs = false;
    json_object_foreach(value, key, inner)
        needs = needs || needs_all_digits(inner);
    json_array_foreach(value, index, inner)
        needs = needs || needs_all_digits(inner);
    return needs;
}

/* Only ASCII is written, since some readers take U+2028 or U+0085 for the end of a line. */
static void send_object(json_t *object)
{
    AUTO_BUFFER struct buffer line = {0};
    if (stream.prelude && !stream.is_in_prelude) {
        stream.is_in_prelude = true;
        stream.prelude(stream.context);
        stream.is_in_prelude = false;
    }
    int digits = needs_all_digits(object) ? DBL_DECIMAL_DIG : DBL_DIG;
    json_dump_callback(object, append_dumped, &line,
                       JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits));
    buffer_append_char(&line, '\n');
    write_line(line.bytes, line.size);
}

static json_t *open_object(void)
{
    const struct result_record *record = stream.innermost;
    return !record ? NULL : record->open.count ? *ARRAY_LAST(&record->open) : record->fields;
}

/* Takes over `value`. */
static void put(const char *key, json_t *value)
{
    json_t *earlier = json_object_get(open_object(), key);
    if (json_is_array(earlier))
        json_array_append_new(earlier, value);
    else
        json_object_set_new(open_object(), key, value);
}

static json_t *safe_string(const char *text)
{
    AUTO_BUFFER struct buffer safe = {0};
    text_append_safe_lines(&safe, text);
    return json_string(buffer_string(&safe));
}

void result_text(const char *key, const char *text)
{
    if (stream.innermost && text)
        put(key, safe_string(text));
}

void result_texts(const char *key, const string_array *texts)
{
    result_list(key);
    ARRAY_FOREACH(text, texts)
        result_text(key, *text);
}

void result_bytes(const char *key, const char *bytes, size_t size)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!stream.innermost)
        return;
    bool is_exact = utf8_append_mended(&text, bytes, size);
    put(key, json_stringn(buffer_string(&text), text.size));
    if (is_exact)
        return;
    AUTO_FREE char *exact_key = string_format("%s_base64", key);
    AUTO_FREE char *encoded = utf8_base64(bytes, size);
    put(exact_key, json_string(encoded));
}

void result_number(const char *key, int64_t number)
{
    if (stream.innermost)
        put(key, number >= -LARGEST_EXACT_INTEGER && number <= LARGEST_EXACT_INTEGER
                     ? json_integer(number)
                     : json_sprintf("%" PRId64, number));
}

void result_count(const char *key, uint64_t count)
{
    if (count <= INT64_MAX)
        result_number(key, (int64_t)count);
    else if (stream.innermost)
        put(key, json_sprintf("%" PRIu64, count));
}

void result_real(const char *key, double number)
{
    if (stream.innermost && isfinite(number))
        put(key, json_real(number));
}

void result_seconds(const char *key, uint64_t time_ns)
{
    result_real(key, (double)time_ns / NS_PER_S);
}

void result_flag(const char *key, bool flag)
{
    if (stream.innermost)
        put(key, json_boolean(flag));
}

void result_address(const char *key, uint64_t address)
{
    if (stream.innermost)
        put(key, json_sprintf("0x%" PRIx64, address));
}

void result_json(const char *key, const char *json)
{
    if (stream.innermost)
        put(key, json_loads(json, JSON_DECODE_ANY, NULL));
}

void result_list(const char *key)
{
    if (stream.innermost && !json_is_array(json_object_get(open_object(), key)))
        put(key, json_array());
}

bool result_open_object(const char *key)
{
    if (!stream.innermost || !key)
        return false;
    json_t *object = json_object();
    put(key, object);
    ARRAY_PUSH(&stream.innermost->open, object);
    return true;
}

bool result_open_item(const char *list)
{
    if (list)
        result_list(list);
    return result_open_object(list);
}

void result_close_object(const bool *is_open)
{
    if (*is_open)
        stream.innermost->open.count--;
}

static void push_record(enum result_record_kind kind, const char *name)
{
    struct result_record record = {kind, .outer = stream.innermost, .name = string_copy(name),
                                   .fields = json_object()};
    fflush(stdout);
    stream.innermost = memory_copy(&record, sizeof record);
}

static void pop_record(void)
{
    struct result_record *record = stream.innermost;
    stream.innermost = record->outer;
    json_decref(record->fields);
    ARRAY_DEINIT(&record->open);
    buffer_deinit(&record->text);
    free(record->name);
    free(record);
}

/* Text stands in for the fields of a command or event that has named none. */
static void keep_text(void)
{
    struct result_record *record = stream.innermost;
    fflush(stdout);
    if (record->text.size && !json_object_size(record->fields))
        result_bytes("text", record->text.bytes, record->text.size);
    buffer_truncate(&record->text, 0);
}

/* Does nothing unless the innermost record is an event. Leaves that open, and empty. */
static void send_open_event(void)
{
    struct result_record *record = stream.innermost;
    if (!record || record->kind != RESULT_OF_EVENT || record->open.count)
        return;
    keep_text();
    if (!json_object_size(record->fields))
        return;
    json_t *object = json_pack("{ss}", "event", record->name);
    json_object_update(object, record->fields);
    json_object_clear(record->fields);
    send_object(object);
    json_decref(object);
}

bool result_open_event(const char *name)
{
    if (results_are_wanted())
        push_record(RESULT_OF_EVENT, name);
    return results_are_wanted();
}

bool result_open_commands(enum result_commands how)
{
    if (!results_are_wanted())
        return false;
    send_open_event();
    push_record(RESULT_OF_BLOCK, NULL);
    stream.innermost->how = how;
    return true;
}

void result_close_record(const bool *is_open)
{
    if (!*is_open)
        return;
    fflush(stdout);
    send_open_event();
    pop_record();
}

void results_begin_command(const char *name)
{
    if (!results_are_wanted())
        return;
    stream.error_state = RESULT_ERROR_UNSENT;
    send_open_event();
    if (stream.innermost && stream.innermost->kind == RESULT_OF_COMMAND)
        stream.innermost->joined_count++;
    else
        push_record(RESULT_OF_COMMAND, name);
}

void results_name_command(const char *name)
{
    struct result_record *record = stream.innermost;
    if (!record || record->kind != RESULT_OF_COMMAND || record->is_named)
        return;
    free(record->name);
    record->name = string_copy(name);
    record->is_named = true;
}

static void describe_error(const struct error *error)
{
    static const char *const kinds[] = {[ERROR_OTHER] = "other",
                                        [ERROR_SYSTEM] = "system",
                                        [ERROR_USAGE] = "usage",
                                        [ERROR_NOT_FOUND] = "not_found",
                                        [ERROR_STATE] = "state",
                                        [ERROR_UNAVAILABLE] = "unavailable",
                                        [ERROR_INTERRUPTED] = "interrupted"};
    result_text("error", error->message);
    result_text("kind", kinds[error->kind]);
    result_text("errno", error->number ? strerrorname_np(error->number) : NULL);
}

/* A command that has a list of its own gives the items, so the list stays flat. */
static void list_result(struct result_record *owner, json_t *object)
{
    json_t *inner = json_object_get(object, "results");
    while (owner->kind != RESULT_OF_COMMAND && owner->outer)
        owner = owner->outer;
    if (!json_object_get(owner->fields, "results"))
        json_object_set_new(owner->fields, "results", json_array());
    if (inner)
        json_array_extend(json_object_get(owner->fields, "results"), inner);
    else
        json_array_append(json_object_get(owner->fields, "results"), object);
}

/* Returns whether the object has gone into the stream. */
static bool deliver_command(const struct result_record *record)
{
    struct result_record *outer = record->outer;
    enum result_commands how = outer ? outer->how : RESULT_AS_EVENTS;
    json_t *object = json_object();
    if (outer && how == RESULT_AS_EVENTS)
        json_object_set_new(object, "event", json_string("command"));
    json_object_set_new(object, "command", safe_string(record->name));
    for (const struct result_record *each = outer; each; each = each->outer)
        if (each->kind == RESULT_OF_BLOCK)
            json_object_update_missing(object, each->fields);
    json_object_update(object, record->fields);
    if (how == RESULT_AS_LIST)
        list_result(outer, object);
    else if (how == RESULT_AS_EVENTS)
        send_object(object);
    json_decref(object);
    return how == RESULT_AS_EVENTS;
}

void results_end_command(const struct error *error, const char *path, unsigned line)
{
    struct result_record *record = stream.innermost;
    if (!record)
        return;
    if (!error)
        stream.error_state = RESULT_ERROR_UNSENT;
    if (record->joined_count) {
        record->joined_count--;
        return;
    }
    bool has_failed = error && stream.error_state != RESULT_ERROR_EXCUSED;
    keep_text();
    if (has_failed)
        describe_error(error);
    if (has_failed && path) {
        result_text("script", path);
        result_number("script_line", line);
    }
    if (deliver_command(record) && has_failed)
        stream.error_state = RESULT_ERROR_SENT;
    pop_record();
}

void results_excuse_error(void)
{
    stream.error_state = RESULT_ERROR_EXCUSED;
}

void results_send_error(const struct error *error)
{
    RESULT_EVENT("error");
    if (stream.error_state != RESULT_ERROR_SENT)
        describe_error(error);
    stream.error_state = RESULT_ERROR_UNSENT;
}
