/* A step executes one instruction at a time within the current line, and runs at full speed to a
 * breakpoint across whatever it steps over. It follows calls and returns by decoding them, so it
 * needs no unwinding on the way. */
#include "debugger/control/step.h"

#include "debugger/control/debugger_state.h"
#include "debugger/control/step_state.h"
#include "debugger/process/syscall.h"

/* A line that takes this many instructions is probably a loop. */
enum { STEPS_BEFORE_RUNNING = 64 };

struct step_options *step_options_of(struct debugger *debugger)
{
    return &debugger->step_options;
}

unsigned step_starting_inlines(struct process *process, uint64_t address)
{
    struct step_position position;
    step_position_find(process, address, &position);
    return step_position_starting_inlines(&position);
}

const struct frame *step_caller_of(const struct frame *frame)
{
    size_t index = frame->host->index;
    do
        frame = stack_frame(frame->stack, ++index);
    while (frame && (frame->kind == FRAME_TAIL_CALL || frame->kind == FRAME_PYTHON ||
                     frame_is_hidden(frame)));
    return frame;
}

bool step_decode(const struct step *step, uint64_t address, struct instruction *result)
{
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    size_t size = process_read_some(step->thread->process, address, bytes, sizeof bytes);
    return instruction_decode(bytes, size, address, result);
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

static void check_nonlocal_exit(struct step *step)
{
    struct nonlocal_landing landing;
    if (nonlocal_exits_find_landing(&step->nonlocal_exits, step->thread, &landing))
        move_site(step, &step->landing, landing.address);
}

void step_run_to(struct step *step, struct step_goal goal)
{
    uint64_t site = step->goal.address;
    line_exits_remove(step);
    move_site(step, &site, goal.address);
    step->goal = goal;
    step->goal.address = site;
    if (!site)
        return;
    nonlocal_exits_watch(&step->nonlocal_exits, step->thread->process, true);
    check_nonlocal_exit(step);
}

static void run_to_frame(struct step *step, const struct frame *frame)
{
    step_run_to(step, (struct step_goal){frame->pc, frame->registers.value[REGISTER_SP],
                                         .leaves_frame = true});
}

void step_cancel(struct debugger *debugger)
{
    struct step *step = TAKE(debugger->tracee->step);
    if (!step)
        return;
    step_run_to(step, (struct step_goal){0});
    step_wrappers_release(step);
    move_site(step, &step->landing, 0);
    nonlocal_exits_release(&step->nonlocal_exits, step->thread->process);
    free(step);
}

void step_forget_thread(struct debugger *debugger, const struct thread *thread)
{
    if (debugger->tracee->step && debugger->tracee->step->thread == thread)
        step_cancel(debugger);
}

/* Starting and finishing */

/* Runs to the nearest caller that has source and is no wrapper. Returns false if there is none. The
 * wrappers on the way may call more of the user's code, where `step` stops. */
bool step_leave_sourceless_code(struct step *step, bool takes_any_caller)
{
    AUTO_STACK struct stack *stack = stack_create(step->thread, 0);
    const struct frame *innermost = stack_frame(stack, 0), *frame = innermost;
    struct step_position position = {.has_source = false};
    while (frame && !step_may_stop_in(step, &position)) {
        if (step->request.kind == STEP_INTO)
            step_wrappers_explore(step, frame->pc);
        if ((frame = step_caller_of(frame)))
            step_position_find(step->thread->process, frame->code_pc, &position);
    }
    if (!frame && innermost && takes_any_caller) {
        frame = step_caller_of(innermost);
        step->phase = PHASE_RETURN;
    }
    if (frame)
        run_to_frame(step, frame);
    return frame != NULL;
}

static struct error *begin_line(struct step *step, unsigned unentered)
{
    struct step_position here;
    step_position_find(step->thread->process, step_pc(step), &here);
    step->phase = PHASE_LINE;
    step->single_steps = 0;
    step->range = step->behind = (struct symbols_range){0};
    step->wanted_call = 0;
    step->has_returned = step->is_in_skipped = false;
    step_wrappers_release(step);
    if (!here.has_source)
        return step_leave_sourceless_code(step, !step->is_automatic)
                   ? NULL
                   : error_format("there is no source here and no caller to return to; use "
                                  "\"stepi\" or \"cont\"");
    unentered = MIN(unentered, here.depth - 1);
    step->home = here.frames[unentered].function;
    int entry = step->request.function ? -1 : step_find_entry(step, &here, unentered);
    if (entry >= 0) {
        step_finish(step, entry);
        return NULL;
    }
    step_enter_frame(step, &here, unentered);
    step->file = unentered ? here.frames[unentered].file : here.row.file;
    step->line = unentered ? here.frames[unentered].line : here.row.line;
    if (!unentered)
        step_enter_row(step, &here);
    step->is_in_skipped = unentered && step_skips_address(step, step_pc(step));
    if (step->request.enters_last_call)
        step->wanted_call = step_find_last_call(step, &here);
    if (step->request.goes_forward) {
        symbols_code_at(here.module->symbols, here.address, &step->behind);
        step->behind.start += here.module->bias;
        step->behind.end = step_pc(step);
    }
    return NULL;
}

/* Makes `frame` the one that the step is in, and lets the calls further in return first. */
static void step_in_frame(struct step *step, const struct frame *frame)
{
    struct step_position there;
    step_position_find(step->thread->process, frame->code_pc, &there);
    step->home = frame->source.function;
    step_enter_frame(step, &there, there.depth - 1 - (frame->host->index - frame->index));
    if (!frame->registers.is_innermost)
        step_run_to(step, (struct step_goal){.address = frame->pc,
                                             .stack_pointer = frame->registers.value[REGISTER_SP]});
}

static struct error *begin_up(struct step *step, struct stack *stack)
{
    const struct frame *frame = stack_frame(stack, step->request.frame);
    const struct frame *caller = frame ? step_caller_of(frame) : NULL;
    if (frame && frame->kind == FRAME_INLINED) {
        step->phase = PHASE_INLINED;
        step_in_frame(step, frame);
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
static bool begin_outer_line(struct step *step, unsigned unentered)
{
    AUTO_STACK struct stack *stack = stack_create(step->thread, unentered);
    const struct frame *frame = stack_frame(stack, step->request.frame);
    bool is_outer = frame && frame->source.file && !frame->registers.is_innermost;
    step->request.frame = 0;
    if (is_outer) {
        step->phase = PHASE_LINE;
        step->file = frame->source.file;
        step->line = frame->source.line;
        step_in_frame(step, frame);
    }
    return is_outer;
}

static struct error *begin(struct step *step, unsigned unentered)
{
    if (step->request.kind == STEP_INTO || step->request.kind == STEP_OVER)
        return step->request.frame && begin_outer_line(step, unentered)
                   ? NULL
                   : begin_line(step, unentered);
    step->phase = PHASE_INSTRUCTION;
    if (step->request.kind != STEP_UP)
        return NULL;
    AUTO_STACK struct stack *stack = stack_create(step->thread, unentered);
    return begin_up(step, stack);
}

static void queue_stop(const struct step *step, unsigned unentered)
{
    struct pending_stop pending = {.thread = step->thread,
                                   .reason = STOP_STEP,
                                   .cause.kind = CAUSE_STEPPED,
                                   .unentered_inlines = unentered};
    if (step->returned_from)
        pending.cause = stop_cause_of_return(CAUSE_STEPPED, step->thread, step->returned_from);
    debugger_queue_stop(step->debugger, &pending);
    stop_cause_deinit(&pending.cause);
}

void step_finish(struct step *step, unsigned unentered)
{
    struct debugger *debugger = step->debugger;
    if (step->request.kind == STEP_INTO || step->request.kind == STEP_OVER) {
        NOTIFY(debugger, line_reached, step->thread, unentered)
        if (debugger->tracee->step != step) /* a condition has made a call that ended the thread */
            return;
    }
    if (step->is_automatic) {
        struct thread *thread = step->thread;
        step_cancel(debugger);
        step_through_lines(debugger, thread, unentered);
        return;
    }
    if (step->request.count > 1) {
        step->request.count--;
        if (!error_occurred(begin(step, unentered)))
            return;
    }
    queue_stop(step, unentered);
    step_cancel(debugger);
}

static struct error *start(struct debugger *debugger, struct thread *thread,
                           const struct step_request *request, bool is_automatic,
                           unsigned unentered)
{
    struct step *step = debugger->tracee->step = memory_allocate(sizeof *step);
    step->debugger = debugger;
    step->thread = thread;
    step->request = *request;
    step->is_automatic = is_automatic;
    step_find_goroutine(step);
    struct error *error = begin(step, unentered);
    if (error)
        step_cancel(debugger);
    return error;
}

void step_through_lines(struct debugger *debugger, struct thread *thread, unsigned unentered)
{
    enum line_interest interest = LINES_UNWANTED;
    if (debugger->tracee->step)
        return;
    OBSERVER_FOREACH(each, debugger, wants_lines) {
        enum line_interest wanted = each.observer->wants_lines(each.data, thread);
        interest = MAX(interest, wanted);
    }
    struct step_request request = {.kind = interest == LINES_OF_CALLEES ? STEP_INTO : STEP_OVER};
    /* Starting fails only where no frame has source, and so there are no lines to miss. */
    if (interest != LINES_UNWANTED)
        error_destroy(start(debugger, thread, &request, true, unentered));
}

void step_from_line(struct debugger *debugger, struct thread *thread, unsigned unentered)
{
    if (debugger->tracee->step || call_in_thread(debugger, thread))
        return;
    NOTIFY(debugger, line_reached, thread, unentered)
    step_through_lines(debugger, thread, unentered);
}

struct error *step_begin(struct debugger *debugger, const struct step_request *request)
{
    TRY(run_check(debugger));
    if (!debugger->tracee->thread || debugger->tracee->thread->halt == HALT_EXIT)
        return error_of_kind(ERROR_STATE, "this thread has run its last instruction; use \"cont\"");
    TRY(start(debugger, debugger->tracee->thread, request, false,
              debugger_unentered_inlines(debugger, debugger->tracee->thread)));
    run_begin(debugger, request->signal);
    return NULL;
}

/* A longjmp or an exception has left what the step was running across. */
static void land(struct step *step)
{
    step_run_to(step, (struct step_goal){0});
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
    struct step_goal goal = step->goal;
    bool is_outside = thread_register(thread, REGISTER_SP) >= goal.stack_pointer;
    if (pc == step->landing) {
        move_site(step, &step->landing, 0);
        if (is_outside) {
            land(step);
            return;
        }
    }
    if ((pc == goal.address && is_outside) || line_exits_are_reached(step)) {
        step_run_to(step, (struct step_goal){0});
        if (!goal.awaits_signal_handler)
            step_check_position(step, goal.leaves_frame);
        return;
    }
    if (!step_wrappers_check(step))
        check_nonlocal_exit(step);
}

static struct step *step_of(const struct debugger *debugger, const struct thread *thread)
{
    struct step *step = debugger->tracee->step;
    return step && step->thread == thread && !call_in_thread(debugger, thread) ? step : NULL;
}

bool step_is_in(const struct debugger *debugger, const struct thread *thread)
{
    const struct step *step = step_of(debugger, thread);
    return step && (step->wrappers.is_probing || !(step->goal.address || step->line_exits.count));
}

void step_notice(struct debugger *debugger, struct thread *thread, bool stepped)
{
    struct step *step = debugger->tracee->step;
    if (!step || call_in_thread(debugger, thread) || !step_claim_thread(step, thread) ||
        (step->wrappers.is_probing && !step_wrappers_probe(step)))
        return;
    if (step->goal.address || step->line_exits.count)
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
    if (instruction->kind != INSTRUCTION_CALL || step->request.kind == STEP_INSTRUCTION)
        return false;
    if (step->phase == PHASE_STUBS)
        return !step->is_in_thunk;
    return step->request.kind != STEP_INTO || step->phase != PHASE_LINE || step->is_in_skipped ||
           step->wanted_call;
}

static bool run_to_line_exit(struct step *step)
{
    step->single_steps = 0;
    if (!line_exits_plant(step))
        return false;
    step->goal.stack_pointer = thread_register(step->thread, REGISTER_SP);
    nonlocal_exits_watch(&step->nonlocal_exits, step->thread->process, true);
    return true;
}

bool step_prepare(struct debugger *debugger, struct thread *thread)
{
    struct step *step = step_of(debugger, thread);
    if (step && step->wrappers.is_probing)
        return step->wrappers.is_probing = !thread->pending.signal.si_signo;
    if (!step || step->goal.address || step->line_exits.count)
        return false;
    uint64_t pc = step_pc(step), stack_pointer = thread_register(thread, REGISTER_SP);
    bool in_kernel = thread_is_in_kernel(thread) || syscall_will_restart(thread);
    step->has_moved = true;
    step->last_instruction = INSTRUCTION_OTHER;
    if (thread->pending.signal.si_signo) {
        step_run_to(step,
                    (struct step_goal){pc, stack_pointer, .awaits_signal_handler = !in_kernel});
        return false;
    }
    if (in_kernel)
        return true;
    if (step->phase == PHASE_LINE && ++step->single_steps >= STEPS_BEFORE_RUNNING &&
        run_to_line_exit(step))
        return false;
    struct instruction instruction;
    step_decode(step, pc, &instruction);
    step->last_instruction = instruction.kind;
    if (pc == step->wanted_call)
        step->wanted_call = 0;
    if (steps_over(step, &instruction))
        step_run_to(step,
                    (struct step_goal){pc + instruction.size, .stack_pointer = stack_pointer});
    return !step->goal.address;
}
