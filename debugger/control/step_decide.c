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

enum step_treatment step_treatment(const struct step *step, const struct step_position *position,
                                   size_t index)
{
    const struct symbols_frame *frame = &position->frames[index];
    if (!frame->is_inlined && position->thunk == THUNK_METHOD)
        return TREATMENT_PASS;
    if (step->is_automatic || step->request.function || frame->function == step->home)
        return TREATMENT_ENTER;
    return step_options_treatment(&step->debugger->step_options, frame);
}

int step_find_entry(const struct step *step, const struct step_position *position, size_t count)
{
    const char *wanted = step->request.function;
    while (step->request.kind == STEP_INTO && !step->wanted_call && count-- > 0) {
        enum step_treatment treatment = step_treatment(step, position, count);
        if (treatment == TREATMENT_PASS)
            continue;
        return treatment == TREATMENT_ENTER &&
                       (!wanted ||
                        symbols_name_matches(position->frames[count].function->name, wanted))
                   ? (int)count
                   : -1;
    }
    return -1;
}

/* The index of the first frame from `index` outwards that is no wrapper, or else the depth. */
static size_t outside_wrappers(const struct step *step, const struct step_position *position,
                               size_t index)
{
    while (index < position->depth && step_treatment(step, position, index) == TREATMENT_PASS)
        index++;
    return index;
}

bool step_may_stop_in(const struct step *step, const struct step_position *position)
{
    return position->has_source && outside_wrappers(step, position, 0) < position->depth;
}

static bool is_in_skipped_call(const struct step *step, const struct step_position *position)
{
    size_t common = step_position_common_depth(position, &step->frame);
    for (size_t index = 0; index + common < position->depth; index++)
        if (step_treatment(step, position, index) == TREATMENT_SKIP)
            return true;
    return false;
}

bool step_skips_address(const struct step *step, uint64_t address)
{
    struct step_position there;
    step_position_find(step->thread->process, address, &there);
    return is_in_skipped_call(step, &there);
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
    /* A damaged line table can put a long loop in the prologue. */
    enum { MOST_INSTRUCTIONS = 10000 };
    uint64_t pc = step_pc(step);
    struct step_position here;
    if (pc >= step->range.start && pc < step->range.end && ++step->single_steps < MOST_INSTRUCTIONS)
        return;
    step_position_find(step->thread->process, pc, &here);
    step_finish(step, here.depth ? here.depth - 1 : 0);
}

void step_enter_callee(struct step *step, const struct step_position *here)
{
    int entry = step_find_entry(step, here, here->depth);
    if (entry >= 0 && here->frames[entry].is_inlined) {
        step_finish(step, entry);
        return;
    }
    step->phase = PHASE_PROLOGUE;
    step->single_steps = 0;
    step->range = (struct symbols_range){
        step_pc(step),
        symbols_skip_prologue(here->module->symbols, here->address) + here->module->bias};
    check_prologue(step);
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
    bool is_inside = step_position_common_depth(&here, &step->frame) &&
                     here.address != step_position_frame(&here, 0)->entry;
    if (is_inside && step->call_return.leaves_frame) { /* a jump by way of a retpoline */
        step->phase = PHASE_LINE;
        check_line(step, false);
        return;
    }
    bool enters = step->request.kind == STEP_INTO && !step->is_in_skipped && !step->wanted_call;
    step->is_in_thunk = is_inside || here.thunk == THUNK_BRANCH;
    if (step->is_in_thunk ? enters || step->call_return.leaves_frame
                          : enters && step_position_is_in_loader(&here))
        return;
    if (enters && here.has_source && step_find_entry(step, &here, here.depth) >= 0) {
        step_enter_callee(step, &here);
        return;
    }
    step->phase = PHASE_LINE;
    step_run_to(step, step->call_return);
    if (enters) {
        step_wrappers_explore(step, pc);
        step_wrappers_check(step);
    }
}

void step_follow_call(struct step *step, bool is_tail_call)
{
    step->phase = PHASE_STUBS;
    step->call_return = (struct step_goal){.leaves_frame = is_tail_call};
    context_entry_return(step->thread, &step->call_return.address,
                         &step->call_return.stack_pointer);
    check_callee(step);
}

static bool row_has_call(const struct step_position *here)
{
    FOREACH_INSTRUCTION(instruction, here->module->symbols, here->row.range)
        if (instruction.kind == INSTRUCTION_CALL)
            return true;
    return false;
}

/* Optimized code has rows of inlined calls where none of their instructions is. */
static bool is_stray_row(const struct step *step, const struct step_position *here)
{
    return step->debugger->step_options.skips_wrappers && !step->is_automatic &&
           step_options_is_wrapper_file(here->row.file) && here->frames[0].function->file &&
           !step_options_is_wrapper_file(here->frames[0].function->file);
}

/* The thread is in the same inlined calls as before, or has left some. */
static void check_row(struct step *step, const struct step_position *here)
{
    bool is_same_line = is_current_line(step, here->depth, here->row.file, here->row.line);
    bool is_new_line = !is_same_line || here->depth < step->frame.depth;
    bool at_start = here->address == here->row.range.start;
    if (!here->row.line || is_stray_row(step, here))
        return;
    /* After a return, the caller's next statement must not run though its start is not marked. */
    bool begins_work = step->has_returned && step->line && !is_same_line && row_has_call(here);
    if (is_new_line && at_start && (here->row.is_statement || begins_work)) {
        step_finish(step, 0);
        return;
    }
    step_enter_row(step, here);
    /* A jump or a return into the middle of a line makes that the line to finish. */
    if (at_start && step->line && !is_same_line)
        return;
    /* A call may return to an instruction that was hoisted from a later line. */
    struct symbols_line row = here->row, call;
    if (at_start && step->has_returned && !step->line &&
        symbols_line_at(here->module->symbols, here->address - 1, &call))
        row = call;
    step_enter_frame(step, here, 0);
    step->file = row.file;
    step->line = row.line;
}

/* The thread is in the middle of an inlined call that the step is not in, or in a wrapper. */
static void check_inner_call(struct step *step, const struct step_position *here, size_t common,
                             unsigned unentered)
{
    bool at_statement = here->address == here->row.range.start && here->row.is_statement;
    if (step->is_in_skipped || step->request.kind != STEP_INTO)
        return;
    bool is_wrapper = step_treatment(step, here, unentered) == TREATMENT_PASS;
    int entry = step_find_entry(step, here, unentered + 1);
    if (entry >= 0 && (is_wrapper || at_statement)) {
        step_finish(step, entry);
    } else if (is_wrapper && at_statement && common < step->frame.depth) {
        /* A callback has ended, and its next call is a new one. */
        step_enter_frame(step, here, here->depth - common);
        step->file = step_position_frame(here, common - 1)->file;
        step->line = step_position_frame(here, common - 1)->line;
    }
}

static void check_inlines(struct step *step, const struct step_position *here)
{
    size_t common = step_position_common_depth(here, &step->frame);
    unsigned unentered = MIN(step_position_starting_inlines(here), here->depth - common);
    const struct symbols_frame *shown = &here->frames[unentered];
    int entry = step_find_entry(step, here, unentered);
    step->is_in_skipped = is_in_skipped_call(step, here);
    if (here->depth - unentered > common || step_treatment(step, here, unentered) == TREATMENT_PASS)
        check_inner_call(step, here, common, unentered);
    else if (!unentered)
        check_row(step, here);
    else if (common < step->frame.depth || !is_current_line(step, common, shown->file, shown->line))
        step_finish(step, unentered);
    else if (entry >= 0)
        step_finish(step, entry);
}

/* Makes the calls that the thread has returned or jumped to those that the step is in. */
static void enter_new_frame(struct step *step, const struct step_position *here)
{
    size_t starting = step_position_starting_inlines(here);
    size_t own = outside_wrappers(step, here, starting);
    bool is_in_wrapper = own > starting && own < here->depth;
    step_enter_frame(step, here, is_in_wrapper ? own : starting);
    step->behind = (struct symbols_range){0};
    step->file = is_in_wrapper ? here->frames[own].file : NULL;
    step->line = is_in_wrapper ? here->frames[own].line : 0;
}

static bool is_behind(const struct step *step, uint64_t address)
{
    return address >= step->behind.start && address < step->behind.end;
}

static void check_line(struct step *step, bool frame_is_new)
{
    struct process *process = step->thread->process;
    uint64_t pc = step_pc(step);
    bool gives_up =
        step_has_looped(step, ROUNDS_BEFORE_GIVING_UP) && !step_is_within_line(step, pc);
    if (!frame_is_new && !gives_up &&
        ((pc >= step->range.start && pc < step->range.end) || is_behind(step, pc)))
        return;
    step->range = (struct symbols_range){0};
    struct step_position here;
    step_position_find(process, pc, &here);
    bool has_jumped_out = !frame_is_new && !step_position_common_depth(&here, &step->frame);
    if (has_jumped_out && here.depth &&
        (step_position_frame(&here, 0)->entry == here.address || here.thunk == THUNK_BRANCH)) {
        step_follow_call(step, true);
        return;
    }
    step->has_returned |= frame_is_new;
    if (frame_is_new || has_jumped_out ? !step_may_stop_in(step, &here) : !here.has_source) {
        if (step_leave_sourceless_code(step, false))
            step_wrappers_check(step);
        else /* as when main returns */
            step_cancel(step->debugger);
        return;
    }
    if (frame_is_new || has_jumped_out)
        enter_new_frame(step, &here);
    if (gives_up)
        finish_before_inlines(step);
    else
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
    if (is_behind(step, address))
        return true;
    step_position_find(step->thread->process, address, &there);
    size_t common = step_position_common_depth(&there, &step->frame);
    if (!common || step_find_entry(step, &there, there.depth - common) >= 0)
        return false;
    if (step_treatment(step, &there, there.depth - common) == TREATMENT_PASS)
        return step->request.kind != STEP_INTO || common == step->frame.depth;
    if (common < step->frame.depth)
        return false;
    if (there.depth == common)
        return !there.row.line || !there.row.is_statement || is_stray_row(step, &there) ||
               is_current_line(step, common, there.row.file, there.row.line);
    const struct symbols_frame *caller = step_position_frame(&there, common - 1);
    return is_current_line(step, common, caller->file, caller->line);
}

uint64_t step_find_last_call(const struct step *step, const struct step_position *here)
{
    struct symbols_range code;
    struct step_position callee;
    uint64_t last = 0, bias = here->module->bias;
    symbols_code_at(here->module->symbols, here->address, &code);
    code.start = here->address;
    FOREACH_INSTRUCTION(instruction, here->module->symbols, code) {
        if (!step_is_within_line(step, instruction.address + bias))
            break;
        if (instruction.kind != INSTRUCTION_CALL)
            continue;
        step_position_find(step->thread->process, instruction.target + bias, &callee);
        if (!instruction.target || callee.thunk != THUNK_NONE || step_may_stop_in(step, &callee))
            last = instruction.address + bias;
    }
    return last;
}
