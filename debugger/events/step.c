/* A step executes one instruction at a time within the current line, and runs at full speed to a
 * breakpoint across whatever it steps over. It follows calls and returns by decoding them, so it
 * needs no unwinding on the way. */
#include "debugger/events/step.h"

#include "debugger/events/hooks.h"
#include "debugger/events/step_state.h"
#include "debugger/process/syscall.h"

/* A line that takes this many instructions is probably a loop. */
enum { STEPS_BEFORE_FENCE = 64 };

unsigned step_starting_inlines(struct process *process, uint64_t address)
{
    struct position position;
    position_find(process, address, &position);
    return position_starting_inlines(&position);
}

const struct frame *step_caller_of(const struct frame *frame)
{
    size_t index = frame_host(frame)->index;
    do
        frame = stack_frame(frame->stack, ++index);
    while (frame && (frame->kind == FRAME_TAIL_CALL || frame_is_hidden(frame)));
    return frame;
}

/* Breakpoints of the step's own */

static void move_site(struct step *step, uint64_t *site, uint64_t address)
{
    struct process *process = step->thread->process;
    if (*site)
        site_release(process, *site);
    struct error *error = address ? site_acquire(process, address) : NULL;
    *site = error ? 0 : address;
    debugger_warn(step->debugger, error);
}

static void check_escape(struct step *step)
{
    struct landing landing;
    if (escapes_find_landing(&step->escapes, step->thread, &landing))
        move_site(step, &step->landing, landing.address);
}

void step_run_to(struct step *step, struct goal goal)
{
    uint64_t site = step->goal.address;
    fence_remove(&step->fence, step->thread->process);
    move_site(step, &site, goal.address);
    step->goal = goal;
    step->goal.address = site;
    if (!site)
        return;
    escapes_watch(&step->escapes, step->thread->process, true);
    check_escape(step);
}

static void run_to_frame(struct step *step, const struct frame *frame)
{
    step_run_to(
        step, (struct goal){frame->pc, frame->registers.value[REGISTER_SP], .leaves_frame = true});
}

void step_cancel(struct debugger *debugger)
{
    struct step *step = TAKE(debugger->step);
    if (!step)
        return;
    step_run_to(step, (struct goal){0});
    move_site(step, &step->landing, 0);
    escapes_release(&step->escapes, step->thread->process);
    free(step);
}

void step_forget_thread(struct debugger *debugger, const struct thread *thread)
{
    if (debugger->step && debugger->step->thread == thread)
        step_cancel(debugger);
}

/* Starting and finishing */

/* Runs to the nearest caller that has source. Returns false if there is none. */
bool step_leave_sourceless_code(struct step *step, bool takes_any_caller)
{
    struct stack *stack = stack_create(step->thread, 0);
    const struct frame *innermost = stack_frame(stack, 0), *frame = innermost;
    struct position position = {.has_source = false};
    while (frame && !position.has_source && (frame = step_caller_of(frame)))
        position_find(step->thread->process, frame->code_pc, &position);
    if (!frame && innermost && takes_any_caller) {
        frame = step_caller_of(innermost);
        step->phase = PHASE_RETURN;
    }
    if (frame)
        run_to_frame(step, frame);
    stack_destroy(stack);
    return frame != NULL;
}

static struct error *begin_line(struct step *step, unsigned hidden)
{
    struct position here;
    position_find(step->thread->process, step_pc(step), &here);
    step->phase = PHASE_LINE;
    step->single_steps = 0;
    step->range = (struct symbols_range){0};
    if (!here.has_source)
        return step_leave_sourceless_code(step, !step->is_automatic)
                   ? NULL
                   : error_format("there is no source here and no caller to return to; use "
                                  "\"stepi\" or \"cont\"");
    hidden = MIN(hidden, here.depth - 1);
    if (hidden && step->request.kind == STEP_INTO && !step->request.function) {
        step_finish(step, hidden - 1);
        return NULL;
    }
    step_enter_frame(step, &here, hidden);
    step->file = hidden ? here.frames[hidden].file : here.row.file;
    step->line = hidden ? here.frames[hidden].line : here.row.line;
    if (!hidden)
        step_enter_row(step, &here);
    return NULL;
}

static struct error *begin_up(struct step *step, struct stack *stack)
{
    const struct frame *frame = stack_frame(stack, step->request.frame);
    const struct frame *caller = frame ? step_caller_of(frame) : NULL;
    if (frame && frame->kind == FRAME_INLINED) {
        struct position here;
        position_find(step->thread->process, frame->code_pc, &here);
        step_enter_frame(step, &here, here.depth - 1 - (frame_host(frame)->index - frame->index));
        step->phase = PHASE_INLINED;
        if (!frame->registers.is_innermost)
            step_run_to(step, (struct goal){.address = frame->pc,
                                            .stack_pointer = frame->registers.value[REGISTER_SP]});
        return NULL;
    }
    if (!caller)
        return error_format("this frame has no caller to step up to; use \"cont\"");
    step->phase = PHASE_RETURN;
    step->returned_from = frame->code_pc;
    run_to_frame(step, caller);
    return NULL;
}

/* Lets the inner frames return, and then finishes the line of the one that was asked for. */
static bool begin_outer_line(struct step *step, unsigned hidden)
{
    struct stack *stack = stack_create(step->thread, hidden);
    const struct frame *frame = stack_frame(stack, step->request.frame);
    bool is_outer = frame && frame->source.file && !frame->registers.is_innermost;
    step->request.frame = 0;
    if (is_outer) {
        struct position there;
        position_find(step->thread->process, frame->code_pc, &there);
        step_enter_frame(step, &there, there.depth - 1 - (frame_host(frame)->index - frame->index));
        step->phase = PHASE_LINE;
        step->file = frame->source.file;
        step->line = frame->source.line;
        step_run_to(step, (struct goal){.address = frame->pc,
                                        .stack_pointer = frame->registers.value[REGISTER_SP]});
    }
    stack_destroy(stack);
    return is_outer;
}

static struct error *begin(struct step *step, unsigned hidden)
{
    if (step->request.kind == STEP_INTO || step->request.kind == STEP_OVER)
        return step->request.frame && begin_outer_line(step, hidden) ? NULL
                                                                     : begin_line(step, hidden);
    step->phase = PHASE_INSTRUCTION;
    if (step->request.kind != STEP_UP)
        return NULL;
    struct stack *stack = stack_create(step->thread, hidden);
    struct error *error = begin_up(step, stack);
    stack_destroy(stack);
    return error;
}

void step_finish(struct step *step, unsigned hidden)
{
    struct debugger *debugger = step->debugger;
    if (step->request.kind == STEP_INTO || step->request.kind == STEP_OVER) {
        line_events_dispatch(debugger, step->thread, hidden);
        if (debugger->step != step) /* a condition has made a call that ended the thread */
            return;
    }
    if (step->is_automatic) {
        struct thread *thread = step->thread;
        step_cancel(debugger);
        step_automatically(debugger, thread, hidden);
        return;
    }
    if (step->request.count > 1) {
        step->request.count--;
        AUTO_ERROR struct error *error = begin(step, hidden);
        if (!error)
            return;
    }
    debugger_report(debugger, (struct report){.thread = step->thread,
                                              .reason = STOP_STEP,
                                              .returned_from = step->returned_from,
                                              .hidden_inline_frames = hidden});
    step_cancel(debugger);
}

static struct error *start(struct debugger *debugger, struct thread *thread,
                           const struct step_request *request, bool is_automatic, unsigned hidden)
{
    struct step *step = debugger->step = memory_allocate(sizeof *step);
    step->debugger = debugger;
    step->thread = thread;
    step->request = *request;
    step->is_automatic = is_automatic;
    struct error *error = begin(step, hidden);
    if (error)
        step_cancel(debugger);
    return error;
}

void step_automatically(struct debugger *debugger, struct thread *thread, unsigned hidden)
{
    bool enters_calls;
    if (debugger->step || !line_events_wanted(debugger, thread, &enters_calls))
        return;
    struct step_request request = {.kind = enters_calls ? STEP_INTO : STEP_OVER};
    error_destroy(start(debugger, thread, &request, true, hidden));
}

struct error *step_run(struct debugger *debugger, const struct step_request *request)
{
    TRY(execution_check(debugger));
    if (!debugger->thread || debugger->thread->halt == HALT_EXIT)
        return error_format("this thread has run its last instruction; use \"cont\"");
    TRY(start(debugger, debugger->thread, request, false, debugger->stop.hidden_inline_frames));
    execution_run(debugger, request->signal);
    return NULL;
}

/* A longjmp or an exception has left what the step was running across. */
static void land(struct step *step)
{
    step_run_to(step, (struct goal){0});
    step->returned_from = 0;
    if (step->phase != PHASE_INSTRUCTION)
        step->phase = PHASE_LINE;
    if (step->request.kind == STEP_UP)
        step->request.kind = STEP_OVER;
    step_check_position(step, true);
}

static void check_goal(struct step *step)
{
    struct thread *thread = step->thread;
    uint64_t pc = step_pc(step);
    struct goal goal = step->goal;
    bool is_outside = thread_register(thread, REGISTER_SP) >= goal.stack_pointer;
    if (pc == step->landing) {
        move_site(step, &step->landing, 0);
        if (is_outside) {
            land(step);
            return;
        }
    }
    if ((pc == goal.address && is_outside) || fence_is_reached(&step->fence, thread)) {
        step_run_to(step, (struct goal){0});
        if (!goal.is_detour)
            step_check_position(step, goal.leaves_frame);
        return;
    }
    check_escape(step);
}

static struct step *step_of(const struct debugger *debugger, const struct thread *thread)
{
    struct step *step = debugger->step;
    return step && step->thread == thread && !call_in_thread(debugger, thread) ? step : NULL;
}

void step_notice(struct debugger *debugger, struct thread *thread, bool stepped)
{
    struct step *step = step_of(debugger, thread);
    if (!step)
        return;
    if (step->goal.address || step->fence.posts.count)
        check_goal(step);
    else if (!stepped || !step->has_moved)
        return;
    else if (step->last_instruction == INSTRUCTION_CALL && step->phase == PHASE_LINE)
        step_follow_call(step, false);
    else
        step_check_position(step, step->last_instruction == INSTRUCTION_RETURN);
}

static bool steps_over(const struct step *step, const struct instruction *instruction)
{
    if (step->request.kind == STEP_INSTRUCTION)
        return false;
    return instruction->kind == INSTRUCTION_CALL &&
           (step->request.kind != STEP_INTO || step->phase != PHASE_LINE);
}

static bool fence_line(struct step *step)
{
    struct fence_plan plan = {step_is_within_line, step, step->request.kind == STEP_INTO};
    step->single_steps = 0;
    if (!fence_build(&step->fence, step->thread, &plan))
        return false;
    step->goal.stack_pointer = thread_register(step->thread, REGISTER_SP);
    escapes_watch(&step->escapes, step->thread->process, true);
    return true;
}

bool step_prepare(struct debugger *debugger, struct thread *thread)
{
    struct step *step = step_of(debugger, thread);
    if (!step || step->goal.address || step->fence.posts.count)
        return false;
    uint64_t pc = step_pc(step), stack_pointer = thread_register(thread, REGISTER_SP);
    bool in_kernel = thread_is_in_kernel(thread) || syscall_will_restart(thread);
    step->has_moved = true;
    step->last_instruction = INSTRUCTION_OTHER;
    if (thread->signal.si_signo) {
        step_run_to(step, (struct goal){pc, stack_pointer, .is_detour = !in_kernel});
        return false;
    }
    if (in_kernel)
        return true;
    if (step->phase == PHASE_LINE && ++step->single_steps >= STEPS_BEFORE_FENCE && fence_line(step))
        return false;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct instruction instruction;
    instruction_decode(bytes, process_read_some(thread->process, pc, bytes, sizeof bytes), pc,
                       &instruction);
    step->last_instruction = instruction.kind;
    if (steps_over(step, &instruction))
        step_run_to(
            step, (struct goal){.address = pc + instruction.size, .stack_pointer = stack_pointer});
    return !step->goal.address;
}
