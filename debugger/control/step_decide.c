/* Decides at each new pc whether a step is complete, by lines, calls and inlined calls. */
#include "common/symbols/names.h"
#include "debugger/control/debugger_state.h"
#include "debugger/control/step_state.h"
#include "debugger/process/context.h"

void step_enter_frame(struct step *step, const struct step_position *position, size_t unentered)
{
    step->frame.depth = position->depth - unentered;
    memcpy(step->frame.frames, position->frames + unentered,
           step->frame.depth * sizeof *position->frames);
}

void step_enter_row(struct step *step, const struct step_position *position)
{
    step->range = (struct symbols_range){position->row.range.start + position->module->bias,
                                         position->row.range.end + position->module->bias};
}

static void finish_before_inlines(struct step *step)
{
    step_finish(step, step_starting_inlines(step->thread->process, step_pc(step)));
}

static bool may_enter(const struct step *step, const struct symbols_frame *frame)
{
    const char *wanted = step->request.function;
    return step->request.kind == STEP_INTO &&
           (!wanted || symbols_name_matches(frame->function->name, wanted));
}

/* Optimized code passes back and forth between an inlined call and its callers. For each of those,
 * at a lower `depth`, the current line is that of the call. */
static bool is_current_line(const struct step *step, size_t depth, const char *file, int line)
{
    const struct symbols_frame *caller =
        depth < step->frame.depth ? step_position_frame(&step->frame, depth - 1) : NULL;
    const char *current_file = caller ? caller->file : step->file;
    return step->line && line == (caller ? caller->line : step->line) && file && current_file &&
           strcmp(file, current_file) == 0;
}

static void check_prologue(struct step *step)
{
    uint64_t pc = step_pc(step);
    if (pc < step->range.start || pc >= step->range.end)
        finish_before_inlines(step);
}

static void check_line(struct step *step, bool frame_is_new);

static void check_callee(struct step *step)
{
    struct process *process = step->thread->process;
    uint64_t pc = step_pc(step);
    if (pc == step->call_return.address) {
        step->phase = PHASE_LINE;
        check_line(step, step->call_return.leaves_frame);
        return;
    }
    struct step_position here;
    step_position_find(process, pc, &here);
    /* Lazy binding leads through the loader. */
    if (here.depth && step->request.kind == STEP_INTO &&
        (step_position_frame(&here, 0)->function->kind == SYMBOLS_FUNCTION_STUB ||
         (here.module != process->modules &&
          here.module == process_module_at(process, process->loader_hook))))
        return;
    if (!here.has_source || !may_enter(step, step_position_frame(&here, 0))) {
        step->phase = PHASE_LINE;
        step_run_to(step, step->call_return);
        return;
    }
    step->phase = PHASE_PROLOGUE;
    step->range = (struct symbols_range){
        pc, symbols_skip_prologue(here.module->symbols, here.address) + here.module->bias};
    check_prologue(step);
}

void step_follow_call(struct step *step, bool is_tail_call)
{
    step->phase = PHASE_STUBS;
    step->call_return = (struct step_goal){.leaves_frame = is_tail_call};
    context_entry_return(step->thread, &step->call_return.address,
                         &step->call_return.stack_pointer);
    check_callee(step);
}

/* The thread is in the same inlined calls as before, or has left some. */
static void check_row(struct step *step, const struct step_position *here)
{
    bool is_same_line = is_current_line(step, here->depth, here->row.file, here->row.line);
    bool is_new_line = !is_same_line || here->depth < step->frame.depth;
    bool at_start = here->address == here->row.range.start;
    if (!here->row.line)
        return;
    if (is_new_line && at_start && here->row.is_statement) {
        step_finish(step, 0);
        return;
    }
    step_enter_row(step, here);
    /* A jump or a return into the middle of a line makes that the line to finish. */
    if (at_start && step->line && !is_same_line)
        return;
    step_enter_frame(step, here, 0);
    step->file = here->row.file;
    step->line = here->row.line;
}

static void check_inlines(struct step *step, const struct step_position *here)
{
    size_t common = step_position_common_depth(here, &step->frame);
    unsigned unentered = MIN(step_position_starting_inlines(here), here->depth - common);
    const struct symbols_frame *shown = &here->frames[unentered];
    if (here->depth - unentered > common) {
        if (may_enter(step, shown) && here->address == here->row.range.start &&
            here->row.is_statement)
            step_finish(step, unentered);
    } else if (!unentered) {
        check_row(step, here);
    } else if (common < step->frame.depth ||
               !is_current_line(step, common, shown->file, shown->line)) {
        step_finish(step, unentered);
    } else if (may_enter(step, shown - 1)) {
        step_finish(step, unentered - 1);
    }
}

static void check_line(struct step *step, bool frame_is_new)
{
    struct process *process = step->thread->process;
    uint64_t pc = step_pc(step);
    if (!frame_is_new && pc >= step->range.start && pc < step->range.end)
        return;
    step->range = (struct symbols_range){0};
    struct step_position here;
    step_position_find(process, pc, &here);
    bool has_jumped_out = !frame_is_new && !step_position_common_depth(&here, &step->frame);
    if (has_jumped_out && here.depth &&
        (step_position_frame(&here, 0)->entry == here.address ||
         step_position_frame(&here, 0)->function->kind == SYMBOLS_FUNCTION_STUB)) {
        step_follow_call(step, true);
        return;
    }
    if (!here.has_source) {
        if (!step_leave_sourceless_code(step, false)) /* as when main returns */
            step_cancel(step->debugger);
        return;
    }
    if (frame_is_new || has_jumped_out) {
        step_enter_frame(step, &here, step_position_starting_inlines(&here));
        step->line = 0;
    }
    check_inlines(step, &here);
}

void step_check_position(struct step *step, bool frame_is_new)
{
    struct step_position here;
    switch (step->phase) {
    case PHASE_INSTRUCTION:
        step_finish(step, 0);
        break;
    case PHASE_LINE:
        check_line(step, frame_is_new);
        break;
    case PHASE_STUBS:
        check_callee(step);
        break;
    case PHASE_PROLOGUE:
        check_prologue(step);
        break;
    case PHASE_RETURN:
        finish_before_inlines(step);
        break;
    case PHASE_INLINED:
        step_position_find(step->thread->process, step_pc(step), &here);
        if (frame_is_new || step_position_common_depth(&here, &step->frame) < step->frame.depth)
            finish_before_inlines(step);
        break;
    }
}

bool step_is_within_line(const struct step *step, uint64_t address)
{
    struct step_position there;
    step_position_find(step->thread->process, address, &there);
    if (step_position_common_depth(&there, &step->frame) < step->frame.depth)
        return false;
    if (there.depth == step->frame.depth)
        return !there.row.line ||
               is_current_line(step, there.depth, there.row.file, there.row.line);
    const struct symbols_frame *caller = step_position_frame(&there, step->frame.depth - 1);
    return step->request.kind == STEP_OVER &&
           is_current_line(step, step->frame.depth, caller->file, caller->line);
}
