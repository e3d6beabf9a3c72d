#include "debugger/events/watch_frame.h"

#include "common/symbols/names.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"
#include "debugger/control/return_watch.h"
#include "debugger/process/thread_control.h"
#include "debugger/values/machine.h"

#include <dwarf.h>

static bool stays_in_memory(Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location))
        return true;
    if (dwarf_getlocation(&location, &operations, &count) != 0) /* it is a list */
        return false;
    for (size_t index = 0; index < count; index++)
        if ((operations[index].atom >= DW_OP_reg0 && operations[index].atom <= DW_OP_reg31) ||
            operations[index].atom == DW_OP_regx || operations[index].atom == DW_OP_stack_value)
            return false;
    return true;
}

static void inspect(struct watch_frame *watched, const struct syntax_node *node)
{
    for (; node; node = node->next) {
        const struct binding *binding = node->binding;
        struct machine_register found;
        if (binding && (binding->kind == BINDING_LOCAL || binding->kind == BINDING_MEMBER)) {
            Dwarf_Die variable = binding->die, parent;
            watched->has_moving_variable |= !stays_in_memory(&variable);
            if (symbols_die_parent(&variable, &parent) &&
                dwarf_tag(&parent) == DW_TAG_lexical_block)
                watched->block = parent;
        }
        watched->has_register |=
            node->kind == NODE_REGISTER && machine_find_register(node->text, &found);
        for (size_t index = 0; index < COUNT_OF(node->operands); index++)
            inspect(watched, node->operands[index]);
    }
}

void watch_frame_init(struct watch_frame *watched, struct debugger *debugger,
                      const struct frame *frame, const struct expression *expression)
{
    *watched = (struct watch_frame){.debugger = debugger};
    if (!frame || frame->kind == FRAME_TAIL_CALL || frame->kind == FRAME_PYTHON ||
        !debugger_is_live(debugger))
        return;
    watched->stack = stack_create_from(frame);
    watched->frame = stack_frame(watched->stack, frame->index);
    inspect(watched, expression->syntax.root);
}

void watch_frame_deinit(struct watch_frame *watched)
{
    watch_frame_set_stepping(watched, false);
    stack_destroy(watched->stack);
    *watched = (struct watch_frame){0};
}

static void follow(struct watch_frame *watched, bool steps)
{
    return_watch_cancel(TAKE(watched->callee));
    if (steps != watched->is_stepping) {
        unsigned *followers = &watched->frame->thread->soft.followers;
        *followers = steps ? *followers + 1 : *followers - (*followers > 0);
    }
    watched->is_stepping = steps;
}

static void on_callee_ended(void *data, UNUSED struct thread *thread)
{
    struct watch_frame *watched = data;
    watched->callee = NULL;
    follow(watched, true);
}

/* An exception may come back to the frame with no return. */
static void on_catch(void *data, struct thread *thread)
{
    struct watch_frame *watched = data;
    if (thread == watched->frame->thread)
        follow(watched, true);
}

void watch_frame_set_stepping(struct watch_frame *watched, bool steps)
{
    if (!watch_frame_needs_steps(watched))
        return;
    follow(watched, steps);
    if (!steps)
        breakpoint_destroy(TAKE(watched->catcher));
    else if (!watched->catcher)
        debugger_warn(
            watched->debugger,
            breakpoint_create(watched->debugger,
                              &(struct place){.kind = PLACE_ENTRY, .name = "__cxa_begin_catch"},
                              on_catch, watched, &watched->catcher));
}

/* The innermost frame that shares the machine's frame with the watched one, or NULL. */
static const struct frame *find_call(const struct watch_frame *watched, struct stack *stack)
{
    const struct frame *frame;
    for (size_t index = 0; (frame = stack_frame(stack, index)); index++)
        if (frame->cfa == watched->frame->cfa && frame->kind != FRAME_TAIL_CALL)
            break;
    return frame;
}

static void skip_callee(struct watch_frame *watched, const struct frame *frame)
{
    struct return_watch *callee;
    if (error_occurred(return_watch_create(watched->debugger, frame->thread, frame->pc,
                                           frame->registers.value[REGISTER_SP], on_callee_ended,
                                           watched, &callee)))
        return;
    follow(watched, false);
    watched->callee = callee;
}

const struct frame *watch_frame_now(struct watch_frame *watched, struct stack **stack)
{
    *stack = NULL;
    if (!watch_frame_needs_steps(watched))
        return watched->frame;
    struct thread *thread = watched->frame->thread;
    thread_stop(thread);
    if (thread_is_gone(thread))
        return NULL;
    *stack = stack_create(thread, 0);
    if (!watched->has_moving_variable)
        return stack_frame(*stack, 0);
    const struct frame *frame = find_call(watched, *stack);
    if (frame && !frame->registers.is_innermost && watched->is_stepping && !watched->has_register)
        skip_callee(watched, frame);
    while (frame && frame->source.function != watched->frame->source.function)
        frame = frame->kind == FRAME_INLINED ? stack_frame(*stack, frame->index + 1) : NULL;
    return frame;
}

bool watch_frame_has_left_block(struct watch_frame *watched, struct thread *thread)
{
    if (!watched->frame || !watched->block.addr || thread != watched->frame->thread ||
        watch_frame_needs_steps(watched))
        return false;
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = find_call(watched, stack);
    if (!frame || !frame->module)
        return false;
    uint64_t pc = frame->pc - frame->module->bias;
    return dwarf_haspc(&watched->block, pc) == 0 && dwarf_haspc(&watched->block, pc - 1) == 0;
}
