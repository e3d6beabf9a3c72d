#include "common/probes/probe_code.h"

#include "common/probes/probe_machine.h"

/* A place in the code, by an address in the program. */
struct code_label {
    uint64_t address;
    size_t offset;
};

typedef ARRAY(struct code_label) label_array;

struct plan_emission {
    struct probe_code *code;
    const struct probe_plan *plan;
    uint64_t bias;
    probe_emitter *emit_hook;
    void *context;
    bool is_in_reach;
    label_array loop_heads; /* just after the hooks of each PROBE_CALLED */
    label_array loop_jumps; /* the start of each jump that must lead there */
};

void probe_code_add_row(struct probe_code *code, enum probe_row_kind kind, unsigned stack_bytes)
{
    if (code->rows.count && ARRAY_LAST(&code->rows)->offset == code->bytes.size)
        code->rows.count--;
    ARRAY_PUSH(&code->rows,
               (struct probe_row){code->bytes.size, (int32_t)(code->origin - code->base),
                                  stack_bytes, .kind = kind});
}

void probe_code_mark(struct probe_code *code, unsigned stack_bytes, uint8_t note)
{
    probe_code_add_row(code, PROBE_ROW_HOOK, stack_bytes);
    ARRAY_LAST(&code->rows)->note = note;
}

void probe_code_deinit(struct probe_code *code)
{
    buffer_deinit(&code->bytes);
    ARRAY_DEINIT(&code->rows);
    ARRAY_DEINIT(&code->patches);
}

static const uint8_t *file_bytes(const struct plan_emission *out, uint64_t address)
{
    size_t available;
    return symbols_bytes(out->plan->symbols, address, &available);
}

static bool has_point(const probe_point_array *points, uint64_t address, enum probe_moment moment)
{
    ARRAY_FOREACH(point, points)
        if (point->address == address && point->moment == moment)
            return true;
    return false;
}

/* Returns whether there are any. Meanwhile the program counts as being at `origin`. */
static bool add_hooks(struct plan_emission *out, uint64_t address, enum probe_moment moment,
                      uint64_t origin)
{
    bool has_any = false;
    ARRAY_FOREACH(point, &out->plan->points) {
        if (point->address != address || point->moment != moment)
            continue;
        out->code->origin = origin + out->bias;
        probe_code_mark(out->code, 0, 0);
        out->emit_hook(out->context, out->code, (size_t)(point - out->plan->points.items));
        has_any = true;
    }
    return has_any;
}

static void add_row(struct plan_emission *out, enum probe_row_kind kind, uint64_t origin)
{
    out->code->origin = origin + out->bias;
    probe_code_add_row(out->code, kind, 0);
}

static void write_jump(struct plan_emission *out, size_t offset, uint64_t to)
{
    out->is_in_reach &=
        probe_machine_write_jump((uint8_t *)out->code->bytes.bytes + offset,
                                 probe_machine_jumps.size, out->code->base + offset, to);
}

static void add_jump(struct plan_emission *out, uint64_t to)
{
    static const uint8_t room[PROBE_PATCH_CAPACITY];
    size_t offset = out->code->bytes.size;
    buffer_append(&out->code->bytes, room, probe_machine_jumps.size);
    write_jump(out, offset, to + out->bias);
}

/* The code for a direct jump, or a branch that has been taken. */
static void add_taking(struct plan_emission *out, const struct probe_instruction *branch)
{
    if (add_hooks(out, branch->address, PROBE_TAKING, branch->target) ||
        branch->flow == FLOW_BRANCH)
        add_row(out, PROBE_ROW_LEAVING, branch->target);
    if (has_point(&out->plan->loops, branch->address, PROBE_TAKING))
        ARRAY_PUSH(&out->loop_jumps, (struct code_label){branch->target, out->code->bytes.size});
    add_jump(out, branch->target);
}

/* A branch that needs code of its own when it is taken is added to `detours`. */
static void add_instruction(struct plan_emission *out, const struct probe_instruction *each,
                            label_array *detours)
{
    struct probe_code *code = out->code;
    uint64_t address = each->address;
    if (add_hooks(out, address, PROBE_CALLED, address))
        ARRAY_PUSH(&out->loop_heads, (struct code_label){address, code->bytes.size});
    add_hooks(out, address, PROBE_REACHED, address);
    if (code->has_gates) {
        add_row(out, PROBE_ROW_GATE, address);
        probe_machine_add_gate(code);
    }
    add_hooks(out, address, PROBE_BEFORE, address);
    if (add_hooks(out, address, PROBE_INSTEAD, address))
        return;
    add_row(out, PROBE_ROW_MOVED, address);
    if (each->flow == FLOW_JUMP && each->target) {
        add_taking(out, each);
    } else if (each->flow == FLOW_BRANCH) {
        probe_machine_add_branch(code, file_bytes(out, address), each->size);
        out->is_in_reach &= probe_machine_aim(code, code->bytes.size, each->target + out->bias);
        if (has_point(&out->plan->points, address, PROBE_TAKING) ||
            has_point(&out->plan->loops, address, PROBE_TAKING))
            ARRAY_PUSH(detours, (struct code_label){address, code->bytes.size});
    } else {
        out->is_in_reach &= probe_machine_move(code, file_bytes(out, address), each->size);
    }
    add_hooks(out, address, PROBE_AFTER, address + each->size);
}

static void add_patch(struct plan_emission *out, uint64_t address, uint64_t origin, size_t size,
                      uint64_t to)
{
    struct probe_patch patch = {address + out->bias, origin + out->bias, .length = size};
    memcpy(patch.original, file_bytes(out, address), size);
    out->is_in_reach &= probe_machine_write_jump(patch.replacement, size, patch.address, to);
    ARRAY_PUSH(&out->code->patches, patch);
}

static void add_window(struct plan_emission *out, const struct probe_window *window)
{
    struct probe_code *code = out->code;
    probe_machine_align(code);
    add_patch(out, window->relay ?: window->start, window->start, probe_machine_jumps.size,
              probe_code_end(code));
    if (window->relay)
        add_patch(out, window->start, window->start, probe_machine_jumps.short_size,
                  window->relay + out->bias);
    AUTO_ARRAY label_array detours = {0};
    struct probe_instruction each = {0};
    uint64_t end = window->start + window->size;
    for (uint64_t address = window->start;
         address < end &&
         probe_machine_decode(file_bytes(out, address), end - address, address, &each);
         address += each.size)
        add_instruction(out, &each, &detours);
    add_row(out, PROBE_ROW_LEAVING, end);
    add_jump(out, end);
    ARRAY_FOREACH(detour, &detours) {
        out->is_in_reach &= probe_machine_aim(code, detour->offset, probe_code_end(code));
        probe_machine_decode(file_bytes(out, detour->address), end - detour->address,
                             detour->address, &each);
        add_taking(out, &each);
    }
}

bool probe_code_emit(struct probe_code *code, const struct probe_plan *plan, uint64_t bias,
                     probe_emitter *emit_hook, void *context)
{
    struct probe_code before = *code;
    struct plan_emission out = {code, plan, bias, emit_hook, context, .is_in_reach = true};
    ARRAY_FOREACH(window, &plan->windows)
        add_window(&out, window);
    ARRAY_FOREACH(jump, &out.loop_jumps)
        ARRAY_FOREACH(head, &out.loop_heads)
            if (head->address == jump->address)
                write_jump(&out, jump->offset, code->base + head->offset);
    ARRAY_DEINIT(&out.loop_heads);
    ARRAY_DEINIT(&out.loop_jumps);
    if (!out.is_in_reach) {
        buffer_truncate(&code->bytes, before.bytes.size);
        code->rows.count = before.rows.count;
        code->patches.count = before.patches.count;
    }
    return out.is_in_reach;
}
