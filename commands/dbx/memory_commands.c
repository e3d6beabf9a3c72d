/* find and gcore, and the settings of watches and sanitizers. */
#include "commands/dbx/completers.h"
#include "commands/dbx/dbx.h"
#include "commands/dbx/fields.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/units.h"
#include "engine/machine_state.h"
#include "engine/memory_tools.h"
#include "engine/user_variables.h"

#include <ctype.h>
#include <inttypes.h>

struct find_request {
    struct session *session;
    size_t unit; /* the bytes of each value, or 0 for those of its type */
    uint64_t most_matches;
    uint64_t first, last;
    uint64_t matches, last_match;
};

/* Consumes any number of /SIZE, /COUNT or both together. */
static struct error *parse_find_options(const char **text, struct find_request *request)
{
    static const char letters[] = "bhwg";
    for (; **text == '/'; *text += strspn(*text, " \t")) {
        for (++*text; **text && **text != '/' && !isblank((unsigned char)**text);) {
            size_t digits = strspn(*text, "0123456789");
            AUTO_FREE char *count = string_copy_part(*text, digits);
            if (digits)
                TRY(error_prefix(units_parse_count(count, 1, INT64_MAX, &request->most_matches),
                                 "the count"));
            else if (strchr(letters, **text))
                request->unit = (size_t)1 << (strchr(letters, **text) - letters);
            else
                return error_of_kind(ERROR_USAGE, "\"%c\" is not a size; use b, h, w or g", **text);
            *text += digits ?: 1;
        }
    }
    return NULL;
}

static struct error *parse_range(const char *start, const char *end, struct find_request *request)
{
    bool is_length = *end == '+';
    TRY(session_evaluate_integer(request->session, start, &request->first));
    TRY(session_evaluate_integer(request->session, end + is_length, &request->last));
    if (is_length && (int64_t)request->last <= 0)
        return error_of_kind(ERROR_USAGE, "the length must be above 0");
    if (is_length)
        request->last = request->first + MIN(request->last - 1, UINT64_MAX - request->first);
    if (request->last < request->first)
        return error_of_kind(ERROR_USAGE,
                             "the range ends before it starts; for a length, write +%s", end);
    return NULL;
}

/* gdb's {char[N]}"TEXT" stands for the first N bytes, and so can leave out the NUL. */
static struct error *append_value(const struct find_request *request, const char *text,
                                  struct buffer *pattern)
{
    const char *close = *text == '{' ? strchr(text, '}') : NULL;
    if (!close)
        return session_append_pattern(request->session, text, request->unit, pattern);
    AUTO_FREE char *measure = string_format("sizeof(%.*s)", (int)(close - text - 1), text + 1);
    const char *operand = close + 1 + strspn(close + 1, " \t");
    uint64_t size, start = pattern->size;
    TRY(session_evaluate_integer(request->session, measure, &size));
    AUTO_FREE char *bytes = *operand == '"'
                                ? string_copy(operand)
                                : string_format("*(char *)(%s)@%" PRIu64, operand, size);
    TRY(session_append_pattern(request->session, bytes, 0, pattern));
    if (!size || size > pattern->size - start)
        return error_of_kind(ERROR_USAGE, "%s does not have %" PRIu64 " bytes", operand, size);
    buffer_truncate(pattern, start + size);
    return NULL;
}

static bool show_match(void *data, uint64_t address)
{
    struct find_request *request = data;
    AUTO_FREE char *name = session_address_name(request->session, address);
    RESULT_ITEM("matches");
    fields_of_address(request->session, address);
    terminal_print(stdout, "0x%" PRIx64 "%s%s%s\n", address, name ? " <" : "", name ?: "",
                   name ? ">" : "");
    request->last_match = address;
    return ++request->matches != request->most_matches && !ferror(stdout);
}

static struct error *run_find(struct shell *shell, const struct invocation *call)
{
    struct find_request request = {.session = session_of(shell)};
    AUTO_WORDS struct words parts = {0};
    AUTO_BUFFER struct buffer pattern = {0};
    const char *text = call->text;
    uint64_t readable;
    TRY(parse_find_options(&text, &request));
    words_split_expressions(&parts, text);
    if (parts.count < 3)
        return command_usage_error(call->command);
    TRY(parse_range(parts.items[0], parts.items[1], &request));
    for (int index = 2; index < parts.count; index++)
        TRY(append_value(&request, parts.items[index], &pattern));
    if (pattern.size - 1 > request.last - request.first)
        return error_of_kind(ERROR_USAGE, "the range is shorter than the %zu bytes to find",
                             pattern.size);
    result_list("matches");
    TRY(session_find_memory(request.session, request.first, request.last, &pattern, show_match,
                            &request, &readable));
    if (!readable)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot access any address from 0x%" PRIx64 " to 0x%" PRIx64,
                             request.first, request.last);
    if (readable - 1 < request.last - request.first)
        terminal_warning("only %" PRIu64 " bytes of the range can be read", readable);
    session_set_integer(request.session, "numfound", (int64_t)request.matches);
    if (!request.matches) {
        printf("Pattern not found.\n");
        return NULL;
    }
    session_set_address(request.session, "_", request.last_match);
    printf("%" PRIu64 " pattern%s found.\n", request.matches, request.matches == 1 ? "" : "s");
    return NULL;
}

static struct error *run_gcore(struct shell *shell, const struct invocation *call)
{
    if (call->argc > 2)
        return command_usage_error(call->command);
    AUTO_FREE char *path =
        string_copy(call->argv[1]) ?: string_format("core.%d", session_pid(session_of(shell)));
    TRY(session_write_core(session_of(shell), path));
    result_text("file", path);
    terminal_print(stdout, "Saved corefile %s\n", path);
    return NULL;
}

static const struct command commands[] = {
    {
        .name = "find",
        .arguments = "[/SIZE] [/COUNT] START, END | +LENGTH, VALUE[, VALUE...]",
        .summary = "Search memory for a sequence of values",
        .help = "SIZE is b, h, w or g, for values of 1, 2, 4 or 8 bytes; without it each has the\n"
                "size of its type. A string includes its NUL, and {char[2]}\"ab\" does not.\n"
                "$numfound is then the number of matches, and $_ the address of the last.",
        .example = "find buffer, +4096, \"magic\"\nfind /g /1 $sp, +0x10000, node",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_REDIRECTS,
        .run = run_find,
        .complete = complete_expression,
    },
    {
        .name = "gcore",
        .synonyms = "generate-core-file",
        .arguments = "[FILE]",
        .summary = "Write a core file of the process, by default core.PID",
        .example = "gcore before.core",
        .run = run_gcore,
        .complete = completion_files,
    },
    {0},
};

static void set_watch_registers(struct dbx *dbx, const char *value)
{
    session_watch_with_registers(dbx->session, strcmp(value, "on") == 0);
}

static void set_watch_syscalls(struct dbx *dbx, const char *value)
{
    session_watch_syscalls(dbx->session, strcmp(value, "auto") == 0 ? WATCH_SYSCALLS_AUTO
                                         : strcmp(value, "on") == 0 ? WATCH_SYSCALLS_ON
                                                                    : WATCH_SYSCALLS_OFF);
}

static void set_sanitizer_stop(struct dbx *dbx, const char *value)
{
    session_set_sanitizer_stops(dbx->session, strcmp(value, "first") == 0 ? SANITIZER_STOPS_FIRST
                                              : strcmp(value, "all") == 0 ? SANITIZER_STOPS_ALL
                                                                          : SANITIZER_STOPS_NEVER);
}

static const struct dbx_setting settings[] = {
    {"sanitizer_stop", "first", "first|all|off", "which reports of a sanitizer stop the program",
     set_sanitizer_stop},
    {"watch_registers", "on", "on|off", "watches use the debug registers where they fit",
     set_watch_registers},
    {"watch_syscalls", "auto", "auto|on|off", "watches look for changes after system calls",
     set_watch_syscalls},
    {0},
};

static const struct dbx_family family = {
    .title = "Data", .order = 44, .commands = commands, .settings = settings};
DBX_FAMILY(family);
