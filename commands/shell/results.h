/* The results of commands, and events, as named fields: the output of `cdbx --json`.
 *
 * A command prints its text as always, and beside each print names the same facts:
 *
 *     RESULT_ITEM("threads");
 *     result_number("thread", number);
 *     printf("t@%d\n", number);
 *
 * Until results_start(), no call here does anything. After it, the fields of each command or event
 * make one line of JSON, and nothing else can reach standard output. Text for the screen is dropped
 * if there are fields, and otherwise becomes the field `text`. */
#pragma once

#include "common/array.h"

#include <stdint.h>

/* Takes standard output for the objects. Descriptor 1 then leads to standard error. */
MUST_USE struct error *results_start(void);

/* Ends the stream, and fails if a write to it has failed. */
MUST_USE struct error *results_stop(void);

/* For fields that take work to find. */
bool results_are_wanted(void);

/* Has `send_earlier` called before each object is written, to send the events that precede it. */
void results_set_prelude(void (*send_earlier)(void *context), void *context);

/* Each sets a field of the innermost open object. If `key` names a list that result_list() has
 * made, it appends an item instead. */

/* Leaves NULL out. Escapes what terminal_print() does. */
void result_text(const char *key, const char *text);

/* Makes the list `key` if need be, and appends each text. */
void result_texts(const char *key, const string_array *texts);

/* Any bytes. If they are not UTF-8, the text has U+FFFD in places, and KEY_base64 is exact. */
void result_bytes(const char *key, const char *bytes, size_t size);

/* A number that a double cannot hold exactly becomes a string of its digits. */
void result_number(const char *key, int64_t number);
void result_count(const char *key, uint64_t count);

/* Leaves out infinities and NaN, which JSON lacks. */
void result_real(const char *key, double number);
void result_seconds(const char *key, uint64_t time_ns);
void result_flag(const char *key, bool flag);

/* A string in hexadecimal. */
void result_address(const char *key, uint64_t address);

/* A value that is already JSON. */
void result_json(const char *key, const char *json);

/* Makes an empty list, unless it exists. */
void result_list(const char *key);

/* The macros open an object, which stays open to the end of the C block. */

/* A member of the open object, and a new last item of one of its lists. With NULL, the open object
 * stays the same. */
#define RESULT_OBJECT(key) RESULT_SCOPE(result_open_object(key), result_close_object)
#define RESULT_ITEM(list) RESULT_SCOPE(result_open_item(list), result_close_object)

/* An event. It is sent at the end of the block, or before the first command that the block runs.
 * One with neither fields nor text is not sent. */
#define RESULT_EVENT(name) RESULT_SCOPE(result_open_event(name), result_close_record)

/* Usually a command that another runs adds its fields to those of the other, so `bt` gives the
 * fields of `where`. In a block with RESULT_COMMANDS, commands have objects of their own, and each
 * gets a copy of the fields that the block sets. */
enum result_commands {
    RESULT_AS_EVENTS, /* each is sent as the event `command` */
    RESULT_AS_LIST,   /* they make the list `results` of the command that runs them */
    RESULT_UNSENT,    /* the user has not asked for them */
};
#define RESULT_COMMANDS(how) RESULT_SCOPE(result_open_commands(how), result_close_record)

/* For the shell: around each statement. `name` holds until results_name_command() gives the first
 * command that the statement leads to. `path` is that of the script, or NULL. */
void results_begin_command(const char *name);
void results_name_command(const char *name);
void results_end_command(const struct error *error, const char *path, unsigned line);

/* Says that the error which is about to be returned only ends a script, and is no failure. */
void results_excuse_error(void);

/* For terminal.c. An error is an event unless the object of a command has had it. */
void results_send_error(const struct error *error);

/* The rest serves the macros. */
bool result_open_object(const char *key);
bool result_open_item(const char *list);
bool result_open_event(const char *name);
bool result_open_commands(enum result_commands how);
void result_close_object(const bool *is_open);
void result_close_record(const bool *is_open);

#define RESULT_PASTE(a, b) a##b
#define RESULT_NAME(line) RESULT_PASTE(result_scope_, line)
#define RESULT_SCOPE(open, close) UNUSED CLEANUP(close) const bool RESULT_NAME(__LINE__) = (open)
