#include "debugger/process/probe_thread.h"

#include "common/probes/probe_machine.h"
#include "debugger/process/address_space.h"
#include "debugger/process/probe_faults.h"
#include "debugger/process/probe_internal.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

/* A hook may wait for a thread that is stopped. */
enum { MOST_CROSSING_STEPS = 100000 };

/* The kernel takes away the program's handler of one of these if it is raised while blocked. */
#define FAULT_SIGNALS                                                                              \
    (THREAD_SIGNAL_BIT(SIGSEGV) | THREAD_SIGNAL_BIT(SIGBUS) | THREAD_SIGNAL_BIT(SIGFPE) |          \
     THREAD_SIGNAL_BIT(SIGILL) | THREAD_SIGNAL_BIT(SIGTRAP) | THREAD_SIGNAL_BIT(SIGSYS))

/* Where a thread is, as far as probes go. */
struct probe_position {
    struct probe *probe;
    const struct probe_row *row; /* NULL outside the code of probes */
    bool is_on_relay;
    uint64_t pc, origin;
};

static struct probe_position position_at(const struct process *process, uint64_t pc)
{
    struct probe_position at = {.pc = pc, .origin = pc};
    const struct probe_jump *jump = probe_jump_at(process, pc);
    if ((at.row = probe_row_at(process, pc, &at.probe))) {
        at.origin = probe_origin(at.probe, at.row);
    } else if (jump && jump->patch.address == pc && jump->patch.origin != pc) {
        at.is_on_relay = true;
        at.origin = jump->patch.origin;
    }
    return at;
}

static bool has_probes(const struct thread *thread)
{
    return probes_of(thread->process)->all.count && !thread_is_ending(thread);
}

static bool is_fault(const siginfo_t *signal)
{
    return signal->si_code > 0 && signal->si_signo > 0 &&
           FAULT_SIGNALS & THREAD_SIGNAL_BIT(signal->si_signo);
}

bool probe_thread_awaits(struct thread *thread, const siginfo_t *signal)
{
    if (!is_fault(signal) || !probes_of(thread->process)->all.count)
        return false;
    thread->registers_valid = false;
    bool is_inside = position_at(thread->process, thread_register(thread, REGISTER_PC)).row;
    thread->registers_valid = false;
    return is_inside;
}

bool probe_thread_decode_signal(struct thread *thread)
{
    struct wait_event *event = &thread->pending.event;
    if (!has_probes(thread) || !is_fault(&event->signal))
        return false;
    bool is_trap = event->signal.si_signo == SIGTRAP;
    struct probe_position at = position_at(thread->process, thread_register(thread, REGISTER_PC) -
                                                                (is_trap ? TRAP_PC_ADVANCE : 0));
    if (!at.row || (is_trap && event->signal.si_code != TRAP_SIGNAL_CODE))
        return false;
    if ((at.row->kind == PROBE_ROW_HOOK && !at.probe->is_adopted) ||
        (at.row->kind == PROBE_ROW_GATE && is_trap)) {
        thread_cache_register(thread, REGISTER_PC, at.pc);
        event->kind = WAIT_BREAKPOINT;
        thread->passage.fault = is_trap ? 0 : event->signal.si_signo;
        return true;
    }
    return false;
}

static uint64_t jump_target(struct process *process, uint64_t pc)
{
    uint8_t code[PROBE_PATCH_CAPACITY];
    struct probe_instruction jump = {0};
    probe_machine_decode(code, address_space_read_raw(process, pc, code, sizeof code), pc, &jump);
    return jump.target;
}

static uint64_t moved_address(const struct probe *probe, const struct probe_row *row)
{
    int step = row->kind == PROBE_ROW_PARTIAL ? -1 : 1;
    while (row->kind != PROBE_ROW_MOVED)
        row += step;
    return probe->base + row->offset;
}

/* A watchpoint cannot tell a filter's reads from the program's. */
static void leave_hook(struct thread *thread, const struct probe_position *at)
{
    struct wait_event *event = &thread->pending.event;
    if (filter_hook_back_out(thread, at->row))
        thread->pending.arrived_at = at->origin;
    if (event->kind == WAIT_TRAP)
        event->kind = thread->pending.arrived_at == at->origin ? WAIT_NONE : WAIT_BREAKPOINT;
}

static void leave_copy(struct thread *thread, struct probe_position *at)
{
    siginfo_t *signal = &thread->pending.event.signal;
    if (at->row->kind == PROBE_ROW_PARTIAL) {
        thread_cache_register(thread, REGISTER_SP,
                              thread_register(thread, REGISTER_SP) + at->row->stack_bytes);
        at->pc = moved_address(at->probe, at->row);
    }
    thread->pending.arrived_at = at->origin;
    if (is_fault(signal) && (uintptr_t)signal->si_addr == at->pc) {
        signal->si_addr = (void *)at->origin;
        thread->kernel_has_signal = false;
    }
}

/* A hit of a gate that was reported while the thread was still at the jump is no news. */
static void drop_second_report(struct thread *thread, uint64_t origin)
{
    struct probe_passage *passage = &thread->passage;
    if (thread->pending.event.kind != WAIT_BREAKPOINT || passage->reported_pc != origin ||
        passage->reported_stack_pointer != thread_register(thread, REGISTER_SP))
        return;
    passage->reported_pc = 0;
    thread->pending.arrived_at = origin;
    thread->pending.event.kind = WAIT_NONE;
}

void probe_thread_leave(struct thread *thread)
{
    if (!has_probes(thread) || thread_is_in_kernel(thread))
        return;
    struct probe_position at = position_at(thread->process, thread_register(thread, REGISTER_PC));
    if (at.row && at.row->kind == PROBE_ROW_LEAVING) {
        at = position_at(thread->process, jump_target(thread->process, at.pc) ?: at.origin);
        thread_cache_register(thread, REGISTER_PC, at.pc);
    }
    if ((!at.row && !at.is_on_relay) ||
        (at.row && at.row->kind == PROBE_ROW_HOOK && at.probe->is_adopted))
        return;
    if (at.row && at.row->kind == PROBE_ROW_HOOK)
        leave_hook(thread, &at);
    else if (at.row && at.row->kind == PROBE_ROW_GATE)
        drop_second_report(thread, at.origin);
    else if (at.row)
        leave_copy(thread, &at);
    thread->pending.probe_pc = at.row && at.probe->is_adopted ? at.pc : 0;
    thread_cache_register(thread, REGISTER_PC, at.origin);
}

/* Other signals wait until the step is over, as they would for one instruction. */
static void begin_crossing(struct thread *thread, uint64_t origin)
{
    struct probe_crossing *crossing = &thread->passage.crossing;
    *crossing = (struct probe_crossing){.origin = origin};
    crossing->is_active = thread_get_signal_mask(thread, &crossing->mask);
    if (crossing->is_active)
        thread_set_signal_mask(thread,
                               (crossing->mask | ~FAULT_SIGNALS) & ~THREAD_SIGNAL_BIT(SIGTRAP));
}

static void note_position(struct probe_crossing *crossing, const struct probe_position *at)
{
    crossing->was_in_hook = at->row && at->row->kind == PROBE_ROW_HOOK;
    crossing->has_moved |= at->row && !crossing->was_in_hook && at->row->kind != PROBE_ROW_GATE;
}

/* Whether the step that has brought the thread here must go on. */
static bool continues_crossing(struct thread *thread)
{
    struct probe_crossing *crossing = &thread->passage.crossing;
    struct probe_position at = position_at(thread->process, thread_register(thread, REGISTER_PC));
    uint64_t stack_pointer = thread_register(thread, REGISTER_SP);
    bool is_inside = at.row || at.is_on_relay;
    if (!crossing->is_active && is_inside && !(at.row && at.row->kind == PROBE_ROW_GATE))
        begin_crossing(thread, 0);
    if (!crossing->is_active || ++crossing->steps > MOST_CROSSING_STEPS)
        return false;
    if (crossing->call_stack_pointer && stack_pointer <= crossing->call_stack_pointer)
        return true;
    crossing->call_stack_pointer = crossing->was_in_hook && !is_inside ? stack_pointer : 0;
    bool has_arrived = at.row && at.row->kind == PROBE_ROW_GATE &&
                       (crossing->has_moved || at.origin != crossing->origin);
    note_position(crossing, &at);
    return crossing->call_stack_pointer || (is_inside && !has_arrived);
}

void probe_thread_notice_stop(struct thread *thread, bool was_stepping)
{
    struct probe_crossing *crossing = &thread->passage.crossing;
    struct wait_event *event = &thread->pending.event;
    bool is_step = event->kind == WAIT_TRAP && event->stepped;
    /* A hook may save the signal mask, so an interrupt waits until the hook has put that back. */
    bool is_interrupted_call = crossing->call_stack_pointer && thread->halt == HALT_INTERRUPT &&
                               event->kind == WAIT_NONE && !syscall_will_restart(thread);
    if (was_stepping && has_probes(thread) &&
        (is_interrupted_call || (is_step && continues_crossing(thread)))) {
        crossing->watches |= is_step ? event->watches : 0;
        event->kind = WAIT_NONE;
        ptrace_or_warn(thread->process, PTRACE_SINGLESTEP, thread->tid, 0, 0);
        thread->state = THREAD_STEPPING;
        thread->registers_valid = false;
        return;
    }
    if (crossing->is_active && !thread_is_ending(thread))
        thread_set_signal_mask(thread, crossing->mask);
    event->watches |= is_step ? crossing->watches : 0;
    *crossing = (struct probe_crossing){0};
    probe_thread_leave(thread);
}

static bool starts_window(const struct process *process, uint64_t address)
{
    const struct probe_jump *jump = probe_jump_at(process, address);
    return jump && jump->patch.address == address && jump->patch.origin == address;
}

static uint64_t adopted_address(struct thread *thread, const struct probe_gate *gate)
{
    struct probe_position at = position_at(thread->process, thread->pending.probe_pc);
    bool has_arrived = thread->pending.arrived_at == gate->origin;
    if (at.row && at.origin == gate->origin)
        return at.pc + (at.row->kind == PROBE_ROW_GATE && has_arrived ? TRAP_SIZE : 0);
    if (!starts_window(thread->process, gate->origin))
        return gate->address + (has_arrived ? TRAP_SIZE : 0);
    return gate->origin;
}

/* A filter's hook runs only at full speed: a step reports the hit, which is always right. */
static uint64_t filtered_address(struct thread *thread, const struct probe_gate *gate, bool step)
{
    struct probe_position at = position_at(thread->process, gate->address);
    const struct site *site = site_find(thread->process, gate->origin);
    bool has_arrived = thread->pending.arrived_at == gate->origin;
    if (step && !has_arrived && site && site->users)
        return 0;
    if (step || has_arrived)
        return moved_address(at.probe, at.row);
    return starts_window(thread->process, gate->origin) ? gate->origin : gate->address;
}

/* The gate of the pc, if the thread will go on from there in a probe. */
static const struct probe_gate *find_gate(struct thread *thread)
{
    if (!has_probes(thread) || thread_is_in_kernel(thread) || syscall_will_restart(thread))
        return NULL;
    const struct probe_gate *gate =
        probe_gate_of(thread->process, thread_register(thread, REGISTER_PC));
    return gate && (gate->probe->is_adopted || !probes_of(thread->process)->are_lifted) ? gate
                                                                                        : NULL;
}

/* The filter that a signal handler could not return to, since the pc is in the middle of its jump
 * or has been counted there; or NULL. */
static struct probe *filter_in_the_way(struct thread *thread)
{
    const struct probe_gate *gate = find_gate(thread);
    return gate && !gate->probe->is_adopted &&
                   (thread->pending.arrived_at == gate->origin ||
                    !starts_window(thread->process, gate->origin))
               ? gate->probe
               : NULL;
}

/* Holds the signal back for the few instructions that remain of the window. */
static void step_out(struct thread *thread)
{
    struct wait_event *event = &thread->pending.event;
    siginfo_t signal = thread->pending.signal;
    thread->pending.signal.si_signo = 0;
    while (event->kind == WAIT_NONE && thread->halt != HALT_JOB && filter_in_the_way(thread)) {
        thread_resume(thread, true);
        thread_await_stop(thread);
        if (event->kind == WAIT_TRAP && !event->watches)
            event->kind = WAIT_NONE;
        event->stepped = false;
    }
    if (thread_is_ending(thread))
        return;
    if (event->kind == WAIT_SIGNAL)
        thread_send_signal(thread, &signal);
    else
        thread->pending.signal = signal;
}

/* A fault must be delivered where it happened, and a signal from the user where the user is. Either
 * way, other threads may report events meanwhile. */
static void clear_way_for_signal(struct thread *thread, struct probe *filter, bool step)
{
    const siginfo_t *signal = &thread->pending.signal;
    if (step || is_fault(signal) || (signal->si_code == SI_USER && !signal->si_pid))
        probe_evict(thread->process, filter);
    else
        step_out(thread);
}

bool probe_thread_enter(struct thread *thread, bool step)
{
    bool has_signal = thread->pending.signal.si_signo;
    if (!has_probes(thread))
        return true;
    if (has_signal)
        probe_faults_notice_signal(thread->process, thread->pending.signal.si_signo);
    struct probe *filter = has_signal ? filter_in_the_way(thread) : NULL;
    if (filter) {
        clear_way_for_signal(thread, filter, step);
        return false;
    }
    const struct probe_gate *gate = find_gate(thread);
    uint64_t pc = thread_register(thread, REGISTER_PC);
    if (gate && !(has_signal && !gate->probe->is_adopted))
        pc = gate->probe->is_adopted ? adopted_address(thread, gate)
                                     : filtered_address(thread, gate, step);
    if (gate && !pc) {
        thread->pending.event.kind = WAIT_BREAKPOINT;
        process_touch(thread->process);
        return false;
    }
    const struct site *site = gate ? site_find(thread->process, gate->origin) : NULL;
    if (site && site->planted && pc == gate->origin && thread->pending.arrived_at == pc) {
        thread->passage.reported_pc = pc;
        thread->passage.reported_stack_pointer = thread_register(thread, REGISTER_SP);
    }
    thread->pending.probe_pc = 0;
    if (gate && pc != gate->origin)
        thread_cache_register(thread, REGISTER_PC, pc);
    struct probe_position at = position_at(thread->process, pc);
    if (step && !has_signal && (gate || at.row)) {
        begin_crossing(thread, at.origin);
        note_position(&thread->passage.crossing, &at);
    }
    return true;
}

void probe_thread_flush(struct thread *thread)
{
    const struct probe_gate *gate = find_gate(thread);
    if (gate)
        thread_cache_register(thread, REGISTER_PC,
                              gate->probe->is_adopted ? adopted_address(thread, gate)
                                                      : filtered_address(thread, gate, false));
    thread_flush_registers(thread);
    if (gate)
        thread_cache_register(thread, REGISTER_PC, gate->origin);
}
