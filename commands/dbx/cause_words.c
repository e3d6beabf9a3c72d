#include "commands/dbx/cause_words.h"

#include "common/os/signal_names.h"
#include "common/units.h"
#include "engine/collection.h"

#include <inttypes.h>

#define TEXT(name) cause_text(cause, name)
#define NUMBER(name) cause_number(cause, name)

enum { HIGHEST_ERRNO = 4095 };

static void append_field(struct buffer *out, const struct stop_cause *cause, char *placeholder)
{
    const char *name = strsep(&placeholder, ":"), *unit = placeholder;
    const struct cause_field *field = cause_field(cause, name);
    if (!field || field->type == CAUSE_FIELD_TEXT)
        buffer_append_string(out, TEXT(name) ?: "");
    else if (unit)
        buffer_append_string(
            out, (strcmp(unit, "time") == 0 ? units_format_time : units_format_size)(field->number)
                     .text);
    else
        buffer_format(out, field->type == CAUSE_FIELD_ADDRESS ? "%#" PRIx64 : "%" PRId64,
                      field->number);
}

/* In a pattern, {NAME} stands for a field, and {NAME:time} and {NAME:size} for one in a unit that
 * suits it. */
static void append_pattern(struct buffer *out, const struct stop_cause *cause, const char *pattern)
{
    AUTO_FREE char *copy = string_copy(pattern);
    for (char *left = copy; left;) {
        buffer_append_string(out, strsep(&left, "{"));
        if (left)
            append_field(out, cause, strsep(&left, "}"));
    }
}

static void word_call(struct buffer *out, const struct stop_cause *cause)
{
    if (TEXT("function"))
        buffer_format(out, "calling %s", TEXT("function"));
    if (TEXT("arguments"))
        buffer_format(out, "(%s) from %s", TEXT("arguments"), TEXT("caller") ?: "??");
}

static void word_return(struct buffer *out, const struct stop_cause *cause)
{
    if (TEXT("function"))
        buffer_format(out, "%s returns", TEXT("function"));
    if (TEXT("value"))
        buffer_format(out, " %s", TEXT("value"));
}

static void word_values(struct buffer *out, const struct stop_cause *cause)
{
    if (TEXT("part"))
        buffer_format(out, " at %s", TEXT("part"));
    buffer_format(out, " from %s to %s%s", TEXT("old"), TEXT("new"),
                  NUMBER("has_more") ? ", and further on" : "");
}

static void word_writer(struct buffer *out, const struct stop_cause *cause)
{
    if (TEXT("syscall"))
        buffer_format(out, ", by system call %s", TEXT("syscall"));
}

static void word_change(struct buffer *out, const struct stop_cause *cause)
{
    buffer_format(out, "%s changed", TEXT("expression"));
    word_values(out, cause);
    word_writer(out, cause);
}

static void word_access(struct buffer *out, const struct stop_cause *cause)
{
    const char *access = TEXT("access");
    buffer_format(out, "watchpoint %s (0x%" PRIx64 "[%" PRId64 "]) was %s", TEXT("expression"),
                  NUMBER("address"), NUMBER("bytes"),
                  !access                        ? "accessed"
                  : strcmp(access, "write") == 0 ? "written"
                                                 : "read");
    if (TEXT("old")) {
        buffer_append_string(out, ": it changed");
        word_values(out, cause);
    } else if (TEXT("new")) {
        buffer_format(out, ": it is %s", TEXT("new"));
    }
    word_writer(out, cause);
}

static void word_signal(struct buffer *out, const struct stop_cause *cause)
{
    buffer_format(out, "signal %s", signals_name((int)NUMBER("number")).text);
}

static void word_syscall(struct buffer *out, const struct stop_cause *cause)
{
    AUTO_FREE char *name = string_copy(TEXT("name")) ?: string_format("%" PRId64, NUMBER("number"));
    int64_t result = NUMBER("result");
    const char *failure =
        result < 0 && result >= -HIGHEST_ERRNO ? strerrorname_np((int)-result) : NULL;
    if (!cause_field(cause, "result"))
        buffer_format(out, "entering system call %s", name);
    else if (failure)
        buffer_format(out, "system call %s fails with %s", name, failure);
    else
        buffer_format(out,
                      result > INT_MAX ? "system call %s returns %#" PRIx64
                                       : "system call %s returns %" PRId64,
                      name, result);
}

static void word_lock_holder(struct buffer *out, const struct stop_cause *cause)
{
    if (NUMBER("holder_thread") == NUMBER("thread"))
        buffer_format(out, ", which it holds itself");
    else if (NUMBER("holder_thread"))
        buffer_format(out, ", held by t@%" PRId64 " (l@%" PRId64 ")%s%s", NUMBER("holder_thread"),
                      NUMBER("holder_tid"), TEXT("holder_function") ? " in " : "",
                      TEXT("holder_function") ?: "");
    else if (NUMBER("holder_tid"))
        buffer_format(out, ", held by l@%" PRId64 ", which has ended or is in another process",
                      NUMBER("holder_tid"));
    else if (NUMBER("is_held_by_readers"))
        buffer_format(out, ", held by readers");
}

static void word_lock_wait(struct buffer *out, const struct stop_cause *cause)
{
    buffer_format(out, "t@%" PRId64 " has waited %s%s for %s ", NUMBER("thread"),
                  NUMBER("began_earlier") ? "over " : "",
                  units_format_time(NUMBER("waited_ns")).text,
                  NUMBER("is_join") ? "the end of thread" : TEXT("wait"));
    if (TEXT("name"))
        buffer_format(out, "%s at ", TEXT("name"));
    buffer_format(out, "%#" PRIx64, NUMBER("address"));
    word_lock_holder(out, cause);
}

static void word_io_wait(struct buffer *out, const struct stop_cause *cause)
{
    buffer_format(out, "t@%" PRId64 " has waited %s%s in %s", NUMBER("thread"),
                  NUMBER("began_earlier") ? "over " : "",
                  units_format_time(NUMBER("waited_ns")).text, TEXT("call"));
    if (TEXT("source"))
        buffer_format(out, " from %s", TEXT("source"));
    if (TEXT("name"))
        buffer_format(out, " %s %s", TEXT("source") ? "to" : "on", TEXT("name"));
}

static void word_race(struct buffer *out, const struct stop_cause *cause)
{
    buffer_format(out, "%s: this is the later of the two accesses%s", TEXT("type"),
                  NUMBER("is_recorded") ? "; `analyze races` shows both" : "");
    if (*TEXT("caveat"))
        buffer_format(out, ". %s", TEXT("caveat"));
}

static void word_deadlock(struct buffer *out, const struct stop_cause *cause)
{
    AUTO_FREE char *text = collection_describe_deadlock(cause);
    buffer_append_string(out, text);
}

static const struct cause_wording {
    const char *kind, *pattern;
    void (*word)(struct buffer *out, const struct stop_cause *cause); /* in place of a pattern */
} wordings[] = {
    {"in", .word = word_call},
    {"infunction", .word = word_call},
    {"inmember", .word = word_call},
    {"inclass", .word = word_call},
    {"infile", .word = word_call},
    {"returns", .word = word_return},
    {CAUSE_STEPPED, .word = word_return},
    {"throw", .pattern = "exception of type {type} is thrown"},
    {"panic", .pattern = "the thread panics"},
    {"access", .word = word_access},
    {"change", .word = word_change},
    {"sanitizer", .pattern = "{sanitizer} reports {fault}"},
    {"sig", .word = word_signal},
    {"dlopen", .pattern = "loaded {path}"},
    {"dlclose", .pattern = "unloaded {path}"},
    {"thr_create", .pattern = "t@{thread} (l@{tid}) is created"},
    {"thr_exit", .pattern = "t@{thread} (l@{tid}) is exiting"},
    {"fork", .pattern = "forked process {child}"},
    {"exec", .pattern = "executing {path}"},
    {"timer", .pattern = "the timer of {period_ns:time} has expired"},
    {"exit", .pattern = "exiting with code {code}"},
    {"sysin", .word = word_syscall},
    {"sysout", .word = word_syscall},
    {CAUSE_BAD_CONDITION, .pattern = "cannot test the condition of handler {id}: {error}"},
    {"heapsize", .pattern = "the live heap has passed {limit_bytes:size}: {live_bytes} bytes"},
    {"alloc", .pattern = "allocation of {bytes} bytes ({bytes:size}) at {address}"},
    {"lockwait", .word = word_lock_wait},
    {"iowait", .word = word_io_wait},
    {"slow",
     .pattern = "{function}({arguments}) took {wall_ns:time}, of which {cpu_ns:time} on the CPU"},
    {"race", .word = word_race},
    {"deadlock", .word = word_deadlock},
};

static struct cause_wording wording_of(const struct stop_cause *cause)
{
    for (size_t index = 0; index < COUNT_OF(wordings); index++)
        if (strcmp(wordings[index].kind, cause->kind) == 0)
            return wordings[index];
    return (struct cause_wording){.pattern = ""};
}

void cause_words_append(struct buffer *out, const struct stop_cause *cause)
{
    struct cause_wording wording = wording_of(cause);
    if (wording.word)
        wording.word(out, cause);
    else
        append_pattern(out, cause, wording.pattern);
}

bool cause_words_name_place(const struct stop_cause *cause)
{
    struct cause_wording wording = wording_of(cause);
    return (wording.word == word_call || wording.word == word_return) && TEXT("function");
}
