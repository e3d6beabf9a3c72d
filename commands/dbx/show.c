#include "commands/dbx/show.h"

#include "commands/shell/terminal.h"
#include "common/buffer.h"
#include "common/symbols/disassemble.h"
#include "debugger/values/format.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { SOURCE_SEARCH_FRAMES = 64 };

struct show {
    show_line_note *note;
    struct table checked_sources; /* those whose age has been looked at */
};

static const struct session_family family;

void show_set_line_notes(struct session *session, show_line_note *note)
{
    ((struct show *)session_state(session, &family))->note = note;
}

static const struct source_file *open_source(struct session *session, const char *file)
{
    const struct source_file *source = NULL;
    AUTO_ERROR struct error *error =
        file ? source_files_open(visit_sources(session), file, &source) : NULL;
    return error ? NULL : source;
}

void show_source_line(struct session *session, const char *file, int line)
{
    const struct source_file *source = open_source(session, file);
    if (source && line >= 1 && line <= source->line_count)
        terminal_print(stdout, "%5d   %s\n", line, source->lines[line - 1]);
}

void show_source_lines(struct session *session, const char *file, int first, int last)
{
    const struct show *show = session_state(session, &family);
    char note[128];
    int width = 0;
    for (int line = first; show->note && line <= last; line++)
        if (show->note(session, file, line, note, sizeof note))
            width = MAX(width, (int)strlen(note));
    for (int line = first; line <= last; line++) {
        if (width > 0)
            terminal_print(stdout, "%*s ", width,
                           show->note(session, file, line, note, sizeof note) ? note : "");
        show_source_line(session, file, line);
    }
}

static void warn_if_source_is_newer(struct session *session, const struct frame *frame)
{
    struct show *show = session_state(session, &family);
    const struct source_file *source = open_source(session, frame->source.file);
    struct stat object;
    if (source && (*table_insert(&show->checked_sources, (uintptr_t)source))++ == 0 &&
        strcmp(source->path, frame->source.file) == 0 && stat(frame->module->path, &object) == 0 &&
        source->modified_s > object.st_mtime)
        terminal_warning("%s is newer than %s, so its lines may not match; rebuild",
                         basename(source->path), frame->module->name);
}

static void append_name(struct buffer *out, const char *format, struct process *process,
                        uint64_t address)
{
    AUTO_FREE char *name = address ? format_address_name(process, address) : NULL;
    if (name)
        buffer_format(out, format, name);
}

size_t show_instruction(struct process *process, uint64_t address)
{
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    size_t available = process_read_some(process, address, bytes, sizeof bytes);
    if (available == 0)
        return 0;
    struct instruction instruction;
    AUTO_BUFFER struct buffer line = {0};
    instruction_decode(bytes, available, address, &instruction);
    append_name(&line, "%s:", process, address);
    buffer_format(&line, "%*s %s", MAX(0, 20 - (int)line.size), "", instruction.text);
    if (instruction.reference)
        buffer_format(&line, "  # 0x%" PRIx64, instruction.reference);
    append_name(&line, " <%s>", process, instruction.target ?: instruction.reference);
    terminal_print(stdout, "0x%016" PRIx64 ": %s\n", address, line.bytes);
    return instruction.size;
}

/* A stop that the user did not aim at a library's function is about the code that called it. */
static void visit_nearest_source(struct session *session, const struct frame *frame)
{
    enum stop_reason reason = debugger_last_stop(session->debugger)->reason;
    if (frame != visit_frame(session) || frame->index > 0 || reason == STOP_STEP ||
        (frame->source.has_die && reason == STOP_HANDLER))
        return;
    const struct frame *caller = frame;
    while (caller && caller->index < SOURCE_SEARCH_FRAMES &&
           (frame_is_hidden(caller) || !open_source(session, caller->source.file)))
        caller = stack_frame(caller->stack, caller->index + 1);
    if (!caller || caller == frame || caller->index == SOURCE_SEARCH_FRAMES)
        return;
    visit_function_of(session, caller);
    terminal_print(stdout, "Current function is %s\n", frame_function_name(caller));
    show_source_line(session, caller->source.file, caller->source.line);
}

void show_place(struct session *session, const struct frame *frame)
{
    if (frame->source.file) {
        terminal_print(stdout, "in %s at line %d in file \"%s\"\n", frame_function_name(frame),
                       frame->source.line, basename(frame->source.file));
        show_source_line(session, frame->source.file, frame->source.line);
        warn_if_source_is_newer(session, frame);
    } else {
        terminal_print(stdout, "in %s at 0x%" PRIx64 "\n", frame_function_name(frame), frame->pc);
        show_instruction(frame->thread->process, frame->pc);
    }
    visit_nearest_source(session, frame);
}

static void append_details(struct buffer *line, const struct frame *frame)
{
    if (frame->source.file)
        buffer_format(line, ", at 0x%" PRIx64, frame->pc);
    if (frame->cfa)
        buffer_format(line, ", frame 0x%" PRIx64, frame->cfa);
    if (frame->kind == FRAME_INLINED || frame->kind == FRAME_TAIL_CALL)
        buffer_append_string(line, frame->kind == FRAME_INLINED ? " (inlined)" : " (tail call)");
}

char *show_frame_label(const struct frame *frame)
{
    return frame_is_hidden(frame) ? string_copy("[-]")
                                  : string_format("[%zu]", frame_number(frame));
}

void show_frame(const struct frame *frame, unsigned style)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_FREE char *label = show_frame_label(frame);
    buffer_format(&line, "%s%s ", style & SHOW_CURRENT ? "=>" : "  ", label);
    if (frame->kind == FRAME_SIGNAL) {
        terminal_print(stdout, "%s---- called from signal handler ----\n", line.bytes);
        return;
    }
    AUTO_FREE char *arguments = style & SHOW_NO_ARGUMENTS ? NULL : format_arguments(frame);
    if ((style & SHOW_MODULE) && frame->module)
        buffer_format(&line, "%s:", frame->module->name);
    buffer_format(&line, "%s(%s), ", frame_function_name(frame), arguments ?: "");
    if (frame->source.file)
        buffer_format(&line, "line %d in \"%s\"", frame->source.line,
                      style & SHOW_DETAILS ? frame->source.file : basename(frame->source.file));
    else
        buffer_format(&line, "at 0x%" PRIx64, frame->pc);
    if (style & SHOW_DETAILS)
        append_details(&line, frame);
    terminal_print(stdout, "%s\n", line.bytes);
}

static void deinit(UNUSED struct session *session, void *state)
{
    table_deinit(&((struct show *)state)->checked_sources);
}

static const struct session_family family = {.state_size = sizeof(struct show), .deinit = deinit};
SESSION_FAMILY(family);
