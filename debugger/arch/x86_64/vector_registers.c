/* The parts of the vector registers that lie outside the FXSAVE area, in that of XSAVE. */
#include "debugger/arch/x86_64/vector_registers.h"

#include "debugger/process/context.h"
#include "debugger/process/core.h"
#include "debugger/process/ptrace.h"

#include <elf.h>
#include <errno.h>
#include <sys/uio.h>

enum { ENABLED_OFFSET = 464, IN_USE_OFFSET = 512, YMM_OFFSET = 576 };
enum { FEATURE_YMM = 2, FEATURE_MASKS = 5, FEATURE_ZMM_UPPER, FEATURE_ZMM_HIGH };

/* Intel's processors keep room for MPX in front of AVX-512, and AMD's do not. */
enum {
    MASKS_OFFSET = 832,
    MPX_BYTES = 256,
    MASKS_BYTES = 64,
    UPPER_BYTES = 512,
    HIGH_BYTES = 1024
};

struct xsave_slot {
    unsigned feature;
    size_t offset, size;
};

static struct xsave_slot slot_of(unsigned number, size_t area_size)
{
    unsigned index = (number - VECTOR_FIRST_PART) / VECTOR_PARTS;
    unsigned part = (number - VECTOR_FIRST_PART) % VECTOR_PARTS;
    size_t masks = MASKS_OFFSET, whole = MASKS_BYTES + UPPER_BYTES + HIGH_BYTES;
    masks += area_size >= masks + MPX_BYTES + whole ? MPX_BYTES : 0;
    if (number < VECTOR_FIRST_PART)
        return (struct xsave_slot){FEATURE_MASKS, masks + (number - VECTOR_DWARF_K0) * 8, 8};
    if (index >= 16)
        return (struct xsave_slot){
            FEATURE_ZMM_HIGH, masks + MASKS_BYTES + UPPER_BYTES + (index - 16) * 64 + part * 16,
            16};
    return part == 1 ? (struct xsave_slot){FEATURE_YMM, YMM_OFFSET + index * 16, 16}
                     : (struct xsave_slot){FEATURE_ZMM_UPPER,
                                           masks + MASKS_BYTES + index * 32 + (part - 2) * 16, 16};
}

static bool has_feature(const uint8_t *area, size_t list_offset, const struct xsave_slot *slot)
{
    return area[list_offset] >> slot->feature & 1;
}

/* The caller frees `context->extended` in any case. */
static bool find_slot(struct thread *thread, unsigned number, struct context *context,
                      struct xsave_slot *slot)
{
    if (thread->process->kind == PROCESS_CORE) {
        struct cursor note = core_extended_registers(thread);
        context->extended_size = cursor_left(&note);
        context->extended = note.next ? memory_copy(note.next, context->extended_size) : NULL;
    } else if (error_occurred(context_save(thread, context))) {
        return false;
    }
    *slot = slot_of(number, context->extended_size);
    return context->extended && slot->offset + slot->size <= context->extended_size &&
           has_feature(context->extended, ENABLED_OFFSET, slot);
}

bool vector_register_read(struct thread *thread, unsigned number, uint8_t bytes[16])
{
    struct context context = {0};
    struct xsave_slot slot;
    bool exists = find_slot(thread, number, &context, &slot);
    memset(bytes, 0, 16);
    if (exists && has_feature(context.extended, IN_USE_OFFSET, &slot))
        memcpy(bytes, context.extended + slot.offset, slot.size);
    free(context.extended);
    return exists;
}

/* The kernel gives zeros for a feature that is not in use, so it can be marked as in use. */
struct error *vector_register_write(struct thread *thread, unsigned number, const uint8_t bytes[16])
{
    struct context context = {0};
    struct xsave_slot slot;
    bool exists = find_slot(thread, number, &context, &slot);
    AUTO_FREE uint8_t *area = context.extended;
    if (!exists)
        return error_format("the processor has no such register");
    memcpy(area + slot.offset, bytes, slot.size);
    area[IN_USE_OFFSET] |= 1 << slot.feature;
    struct iovec whole = {area, context.extended_size};
    if (ptrace_call(PTRACE_SETREGSET, thread->tid, NT_X86_XSTATE, (uintptr_t)&whole) != 0)
        return error_system(errno, "cannot write the registers of t@%d", thread->number);
    process_touch(thread->process);
    thread->process->write_count++;
    return NULL;
}
