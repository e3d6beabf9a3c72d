/* loadobject, proc, funcs, vars and files: lists of what the program holds. */
#include "commands/dbx/completers.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "common/os/procfs.h"
#include "engine/program_contents.h"

#include <inttypes.h>
#include <unistd.h>

static void name_range(const char *path, uint64_t start, uint64_t end, bool is_deleted)
{
    result_text("path", *path ? path : NULL);
    result_address("start", start);
    result_address("end", end);
    result_flag("deleted", is_deleted);
}

static void show_module(const struct module_info *module)
{
    RESULT_ITEM("modules");
    name_range(module->path, module->start, module->end, module->is_deleted);
    result_flag("readable", module->is_readable);
    result_flag("debug_information", module->has_debug_information);
    terminal_print(stdout, "0x%016" PRIx64 " 0x%016" PRIx64 " %-10s %s%s\n", module->start,
                   module->end,
                   !module->is_readable            ? "unreadable"
                   : module->has_debug_information ? "yes"
                                                   : "no",
                   module->path, module->is_deleted ? " (deleted)" : "");
}

static struct error *run_loadobject(struct shell *shell, const struct invocation *call)
{
    AUTO_ARRAY module_info_array modules = {0};
    char *const *words = call->argv + 1 + (call->argc > 1 && strcmp(call->argv[1], "-list") == 0);
    if (*words && (**words == '-' || words[1]))
        return command_usage_error(call->command);
    TRY(session_list_modules(session_of(shell), *words, &modules));
    if (modules.count)
        printf("%-18s %-18s %-10s %s\n", "start", "end", "debug info", "file");
    result_list("modules");
    ARRAY_FOREACH(module, &modules)
        show_module(module);
    if (session_state(session_of(shell)) == SESSION_LOADED)
        terminal_note("libraries are loaded when the program runs");
    else if (!modules.count)
        terminal_note("no file that is loaded matches %s", *words);
    return NULL;
}

static struct error *show_mappings(struct session *session)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    TRY(session_list_mappings(session, &mappings));
    printf("%-18s %-18s %12s %10s %-5s %s\n", "start", "end", "size", "offset", "perms", "file");
    ARRAY_FOREACH(mapping, &mappings) {
        AUTO_FREE char *size = string_format("0x%" PRIx64, mapping->end - mapping->start);
        AUTO_FREE char *offset = string_format("0x%" PRIx64, mapping->offset);
        RESULT_ITEM("mappings");
        name_range(mapping->path, mapping->start, mapping->end, mapping->deleted);
        result_count("size_bytes", mapping->end - mapping->start);
        result_address("offset", mapping->offset);
        result_flag("readable", mapping->readable);
        result_flag("writable", mapping->writable);
        result_flag("executable", mapping->executable);
        result_flag("shared", mapping->shared);
        terminal_print(stdout, "0x%016" PRIx64 " 0x%016" PRIx64 " %12s %10s %c%c%c%c%s%s%s\n",
                       mapping->start, mapping->end, size, offset, mapping->readable ? 'r' : '-',
                       mapping->writable ? 'w' : '-', mapping->executable ? 'x' : '-',
                       mapping->shared ? 's' : 'p', *mapping->path ? "  " : "", mapping->path,
                       mapping->deleted ? " (deleted)" : "");
    }
    if (session_state(session) == SESSION_CORE)
        terminal_note("--- also stands for permissions that the core file does not record");
    return NULL;
}

static void show_folder(pid_t pid, const char *label)
{
    AUTO_FREE char *link = string_format("/proc/%d/cwd", procfs_live_thread(pid));
    AUTO_FREE char *folder = realpath(link, NULL);
    result_text("folder", folder);
    terminal_print(stdout, "%s%s\n", label, folder ?: "(unknown)");
}

static struct error *run_proc(struct shell *shell, const struct invocation *call)
{
    const char *option = call->argv[1] ?: "";
    pid_t pid = session_pid(session_of(shell));
    if (call->argc > 2 || (*option && strcmp(option, "-map") != 0 && strcmp(option, "-pid") != 0 &&
                           strcmp(option, "-cwd") != 0))
        return command_usage_error(call->command);
    if (strcmp(option, "-map") == 0)
        return show_mappings(session_of(shell));
    if (!pid)
        return error_of_kind(ERROR_STATE,
                             "the program is not running; use `run` or `attach` first");
    result_number("pid", pid);
    if (strcmp(option, "-pid") == 0) {
        printf("%d\n", pid);
    } else if (*option) {
        show_folder(pid, "");
    } else {
        AUTO_FREE char *line = procfs_title(pid);
        result_text("program", session_program(session_of(shell)));
        result_text("title", line);
        terminal_print(stdout, "process %d\nprogram: %s\ncommand: %s\n", pid,
                       session_program(session_of(shell)), line);
        show_folder(pid, "folder:  ");
    }
    return NULL;
}

static void show_names(const listed_name_array *names)
{
    const char *heading = NULL;
    result_list("names");
    ARRAY_FOREACH(name, names) {
        RESULT_ITEM("names");
        result_text("name", name->name);
        result_text("module", name->module);
        result_text("file", name->file);
        if (name->file)
            result_number("line", name->line);
        if (name->address)
            result_address("address", name->address);
        if (!heading || strcmp(heading, name->file ?: name->module) != 0)
            terminal_print(stdout, "%s%s%s:\n", heading ? "\n" : "", name->file ?: name->module,
                           name->file ? "" : ", without debug information");
        heading = name->file ?: name->module;
        if (name->file)
            terminal_print(stdout, "%5d   %s\n", name->line, name->name);
        else if (name->address)
            terminal_print(stdout, "0x%016" PRIx64 "  %s\n", name->address, name->name);
        else
            terminal_print(stdout, "%-18s  %s\n", "thread-local", name->name);
    }
}

/* The pattern is the rest of the text, in which a backslash or a | is its own. */
static struct error *run_names(struct shell *shell, const struct invocation *call)
{
    CLEANUP(listed_names_deinit) listed_name_array names = {0};
    struct name_query query = {call->text, .wants_variables = call->command->data != NULL};
    AUTO_FREE char *file = NULL;
    if (*query.pattern == '-') {
        const char *name = query.pattern + strcspn(query.pattern, " \t");
        name += strspn(name, " \t");
        size_t length = strcspn(name, " \t");
        if (query.pattern[1] != 'f' || !strchr(" \t", query.pattern[2]) || !length)
            return command_usage_error(call->command);
        query.file = file = string_copy_part(name, length);
        query.pattern = name + length + strspn(name + length, " \t");
    }
    size_t length = strlen(query.pattern);
    bool is_quoted =
        length > 1 && strchr("\"'", *query.pattern) && query.pattern[length - 1] == *query.pattern;
    AUTO_FREE char *pattern = string_copy_part(query.pattern + is_quoted, length - 2UL * is_quoted);
    query.pattern = *pattern ? pattern : NULL;
    TRY(session_list_names(session_of(shell), &query, &names));
    show_names(&names);
    if (!names.count)
        terminal_note("no %s matches; those of a library appear once it is loaded",
                      query.wants_variables ? "variable" : "function");
    return NULL;
}

static struct error *run_files(struct shell *shell, const struct invocation *call)
{
    CLEANUP(string_array_deinit) string_array paths = {0};
    if (call->argc > 2)
        return command_usage_error(call->command);
    TRY(session_list_files(session_of(shell), call->argv[1], &paths));
    result_texts("files", &paths);
    ARRAY_FOREACH(path, &paths)
        terminal_print(stdout, "%s\n", *path);
    if (!paths.count)
        terminal_note("no debug information names such a source file");
    return NULL;
}

static void complete_proc(UNUSED struct shell *shell, struct completion *completion)
{
    completion_offer_words(completion, "-map -pid -cwd");
}

static const struct command commands[] = {
    {
        .name = "loadobject",
        .synonyms = "loadobjects",
        .arguments = "[-list] [REGEX]",
        .summary = "List the program and its libraries, with their addresses",
        .example = "loadobject -list libc",
        .run = run_loadobject,
    },
    {
        .name = "proc",
        .arguments = "[-map | -pid | -cwd]",
        .summary = "Describe the process, or list its mappings of memory",
        .example = "proc -map",
        .run = run_proc,
        .complete = complete_proc,
    },
    {
        .name = "funcs",
        .arguments = "[-f FILE] [REGEX]",
        .summary = "List the functions whose names match, by source file",
        .help = "Alone it leaves the system's libraries out.",
        .example = "funcs ^parse_\nfuncs -f lexer.c",
        .flags = COMMAND_RAW | COMMAND_REDIRECTS,
        .run = run_names,
        .complete = complete_function,
    },
    {
        .name = "vars",
        .arguments = "[-f FILE] [REGEX]",
        .summary = "Like \"funcs\", for global and static variables",
        .example = "vars _count$",
        .flags = COMMAND_RAW | COMMAND_REDIRECTS,
        .data = "variables",
        .run = run_names,
        .complete = complete_expression,
    },
    {
        .name = "files",
        .arguments = "[REGEX]",
        .summary = "List the source files whose paths match",
        .example = "files parser",
        .run = run_files,
        .complete = complete_source_file,
    },
    {0},
};

static const struct dbx_family family = {
    .title = "The program's contents", .order = 46, .commands = commands};
DBX_FAMILY(family);
