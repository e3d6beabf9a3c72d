#include "commands/shell/results.h"

#include "commands/shell/json_draft.h"
#include "commands/shell/standard_output.h"
#include "common/array.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define LARGEST_EXACT_INTEGER ((INT64_C(1) << 53) - 1)

enum result_record_kind { RESULT_OF_COMMAND, RESULT_OF_EVENT, RESULT_OF_BLOCK };

struct open_result {
    const char *key;
    json_draft fields;
};

/* A command, an event or a RESULT_COMMANDS block that has not ended. */
struct result_record {
    enum result_record_kind kind;
    enum result_commands how; /* of a block */
    struct result_record *outer;
    char *name;
    bool is_named;
    unsigned joined_count; /* of the running commands that add their fields to this one */
    json_draft fields;
    ARRAY(struct open_result) open; /* the objects inside `fields` that are open */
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
    if (record && record->kind != RESULT_OF_BLOCK && !record->fields.count)
        buffer_append(&record->text, bytes, size);
    return record;
}

struct error *results_start(void)
{
    /* A descriptor that was closed must not be taken by a pipe, which a child would then replace.
     */
    int filler;
    while ((filler = open("/dev/null", O_RDWR)) == STDIN_FILENO || filler == STDERR_FILENO)
        continue;
    if (filler >= 0)
        close(filler);
    stream.descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (stream.descriptor < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        struct error *error = error_system(errno, "--json needs standard output");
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

/* With nobody to read the results, the session must end, even if SIGPIPE is ignored. */
static void stop_writing(int error_number)
{
    sigset_t pending;
    stream.write_error = error_number;
    if (sigpending(&pending) != 0 || !sigismember(&pending, SIGPIPE))
        kill(getpid(), SIGTERM);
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
            stop_writing(errno);
        }
    }
}

static void send_object(json_draft *object)
{
    AUTO_BUFFER struct buffer line = {0};
    if (stream.prelude && !stream.is_in_prelude) {
        stream.is_in_prelude = true;
        stream.prelude(stream.context);
        stream.is_in_prelude = false;
    }
    json_draft_finish(object, &line);
    buffer_append_char(&line, '\n');
    write_line(line.bytes, line.size);
}

static json_draft *open_object(void)
{
    struct result_record *record = stream.innermost;
    return record->open.count ? &ARRAY_LAST(&record->open)->fields : &record->fields;
}

/* These take over `value`. */
static void put_in(json_draft *object, const char *key, json_t *value)
{
    json_draft_encode(value, json_draft_place(object, key));
}

static void put(const char *key, json_t *value)
{
    put_in(open_object(), key, value);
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
    if (stream.innermost)
        json_draft_list(open_object(), key);
}

bool result_open_object(const char *key)
{
    if (!stream.innermost || !key)
        return false;
    ARRAY_PUSH(&stream.innermost->open, (struct open_result){.key = key});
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
    if (!*is_open)
        return;
    struct open_result closed = stream.innermost->open.items[--stream.innermost->open.count];
    json_draft_finish(&closed.fields, json_draft_place(open_object(), closed.key));
}

static void push_record(enum result_record_kind kind, const char *name)
{
    struct result_record record = {kind, .outer = stream.innermost, .name = string_copy(name)};
    fflush(stdout);
    stream.innermost = memory_copy(&record, sizeof record);
}

static void pop_record(void)
{
    struct result_record *record = stream.innermost;
    stream.innermost = record->outer;
    json_draft_deinit(&record->fields);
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
    if (record->text.size && !record->fields.count)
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
    if (!record->fields.count)
        return;
    json_draft object = {0};
    put_in(&object, "event", json_string(record->name));
    json_draft_take_members(&object, &record->fields);
    send_object(&object);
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
static void list_result(struct result_record *owner, json_draft *object)
{
    const struct draft_member *inner = json_draft_find(object, "results");
    while (owner->kind != RESULT_OF_COMMAND && owner->outer)
        owner = owner->outer;
    json_draft_list(&owner->fields, "results");
    if (inner && inner->text.size)
        buffer_append_string(json_draft_place(&owner->fields, "results"), inner->text.bytes);
    else
        json_draft_finish(object, json_draft_place(&owner->fields, "results"));
}

/* Returns whether the object has gone into the stream. */
static bool deliver_command(struct result_record *record)
{
    struct result_record *outer = record->outer;
    enum result_commands how = outer ? outer->how : RESULT_AS_EVENTS;
    CLEANUP(json_draft_deinit) json_draft object = {0};
    if (outer && how == RESULT_AS_EVENTS)
        put_in(&object, "event", json_string("command"));
    put_in(&object, "command", safe_string(record->name));
    for (const struct result_record *each = outer; each; each = each->outer)
        if (each->kind == RESULT_OF_BLOCK)
            json_draft_copy_missing(&object, &each->fields);
    json_draft_take_members(&object, &record->fields);
    if (how == RESULT_AS_LIST)
        list_result(outer, &object);
    else if (how == RESULT_AS_EVENTS)
        send_object(&object);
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
