#include "commands/dbx/show.h"

#include "commands/shell/terminal.h"
#include "common/symbols/source_file.h"
#include "engine/machine_state.h"

#include <inttypes.h>

void show_source_line(struct dbx *dbx, const char *file, int line)
{
    const struct source_file *source = session_source_file(dbx->session, file);
    if (source && line >= 1 && line <= source->line_count)
        terminal_print(stdout, "%5d   %s\n", line, source->lines[line - 1]);
}

static void append_name(struct buffer *out, const char *format, struct dbx *dbx, uint64_t address)
{
    AUTO_FREE char *name = address ? session_address_name(dbx->session, address) : NULL;
    if (name)
        buffer_format(out, format, name);
}

size_t show_instruction(struct dbx *dbx, uint64_t address)
{
    struct instruction instruction;
    AUTO_BUFFER struct buffer line = {0};
    if (!session_disassemble(dbx->session, address, &instruction))
        return 0;
    append_name(&line, "%s:", dbx, address);
    buffer_format(&line, "%*s %s", MAX(0, 20 - (int)line.size), "", instruction.text);
    if (instruction.reference)
        buffer_format(&line, "  # 0x%" PRIx64, instruction.reference);
    append_name(&line, " <%s>", dbx, instruction.target ?: instruction.reference);
    terminal_print(stdout, "0x%016" PRIx64 ": %s\n", address, line.bytes);
    return instruction.size;
}

void show_place_line(const struct frame_info *frame, FILE *stream)
{
    if (frame->file)
        terminal_print(stream, "in %s at line %d in file \"%s\"\n", frame->function, frame->line,
                       basename(frame->file));
    else
        terminal_print(stream, "in %s at 0x%" PRIx64 "\n", frame->function, frame->pc);
}

void show_place(struct dbx *dbx, const struct frame_info *frame)
{
    show_place_line(frame, stdout);
    show_source_line(dbx, frame->file, frame->line);
    session_check_source_age(dbx->session, frame);
    if (!frame->file)
        show_instruction(dbx, frame->pc);
    const char *caller = session_focused_caller(dbx->session);
    if (!caller)
        return;
    struct source_position position = session_source_position(dbx->session);
    terminal_print(stdout, "Current function is %s\n", caller);
    show_source_line(dbx, position.file, position.line);
}

static void append_details(struct buffer *line, const struct frame_info *frame)
{
    if (frame->file)
        buffer_format(line, ", at 0x%" PRIx64, frame->pc);
    if (frame->cfa)
        buffer_format(line, ", frame 0x%" PRIx64, frame->cfa);
    if (frame->kind == FRAME_INLINED || frame->kind == FRAME_TAIL_CALL)
        buffer_append_string(line, frame->kind == FRAME_INLINED ? " (inlined)" : " (tail call)");
}

char *show_frame_label(const struct frame_info *frame)
{
    return frame->number ? string_format("[%zu]", frame->number) : string_copy("[-]");
}

void show_frame(const struct frame_info *frame, unsigned style)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_FREE char *label = show_frame_label(frame);
    buffer_format(&line, "%s%s ", style & SHOW_CURRENT ? "=>" : "  ", label);
    if (frame->kind == FRAME_SIGNAL) {
        terminal_print(stdout, "%s---- called from signal handler ----\n", line.bytes);
        return;
    }
    if ((style & SHOW_MODULE) && frame->module)
        buffer_format(&line, "%s:", frame->module);
    buffer_format(&line, "%s(%s), ", frame->function, frame->arguments ?: "");
    if (frame->file)
        buffer_format(&line, "line %d in \"%s\"", frame->line,
                      style & SHOW_DETAILS ? frame->file : basename(frame->file));
    else
        buffer_format(&line, "at 0x%" PRIx64, frame->pc);
    if (style & SHOW_DETAILS)
        append_details(&line, frame);
    terminal_print(stdout, "%s\n", line.bytes);
}
