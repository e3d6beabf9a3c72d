#include "debugger/values/machine.h"

#include "common/buffer.h"
#include "debugger/arch/x86_64/vector_registers.h"

#include <stdio.h>
#include <sys/ucontext.h>

/* DWARF's numbers for registers that unwinding does not recover. */
enum { DWARF_XMM0 = 17, DWARF_ST0 = 33, DWARF_ST7 = 40, DWARF_EFLAGS = 49, DWARF_MXCSR = 64 };

#define GENERAL(name, number)                                                                      \
    {                                                                                              \
        name, number, 8, MACHINE_INTEGER                                                           \
    }
#define SEGMENT(name, number)                                                                      \
    {                                                                                              \
        name, number, 2, MACHINE_INTEGER                                                           \
    }
#define VECTOR(index)                                                                              \
    {                                                                                              \
        "xmm" #index, DWARF_XMM0 + index, 16, MACHINE_VECTOR                                       \
    }
#define X87(index)                                                                                 \
    {                                                                                              \
        "st" #index, DWARF_ST0 + index, 16, MACHINE_EXTENDED_FLOAT                                 \
    }

/* clang-format off */
static const struct machine_register whole_registers[] = {
    GENERAL("rax", REGISTER_RAX), GENERAL("rbx", REGISTER_RBX), GENERAL("rcx", REGISTER_RCX),
    GENERAL("rdx", REGISTER_RDX), GENERAL("rsi", REGISTER_RSI), GENERAL("rdi", REGISTER_RDI),
    {"rbp", REGISTER_RBP, 8, MACHINE_DATA_ADDRESS}, {"rsp", REGISTER_RSP, 8, MACHINE_DATA_ADDRESS},
    GENERAL("r8", REGISTER_R8), GENERAL("r9", REGISTER_R9), GENERAL("r10", REGISTER_R10),
    GENERAL("r11", REGISTER_R11), GENERAL("r12", REGISTER_R12), GENERAL("r13", REGISTER_R13),
    GENERAL("r14", REGISTER_R14), GENERAL("r15", REGISTER_R15),
    {"rip", REGISTER_RIP, 8, MACHINE_CODE_ADDRESS}, {"eflags", DWARF_EFLAGS, 4, MACHINE_FLAGS},
    SEGMENT("cs", 51), SEGMENT("ss", 52), SEGMENT("ds", 53), SEGMENT("es", 50), SEGMENT("fs", 54),
    SEGMENT("gs", 55), GENERAL("fs_base", 58), GENERAL("gs_base", 59),
    VECTOR(0), VECTOR(1), VECTOR(2), VECTOR(3), VECTOR(4), VECTOR(5), VECTOR(6), VECTOR(7),
    VECTOR(8), VECTOR(9), VECTOR(10), VECTOR(11), VECTOR(12), VECTOR(13), VECTOR(14), VECTOR(15),
    X87(0), X87(1), X87(2), X87(3), X87(4), X87(5), X87(6), X87(7),
    {"mxcsr", DWARF_MXCSR, 4, MACHINE_INTEGER},
};

/* The low 4, 2 and 1 bytes of each general register. */
static const char *const part_names[][3] = {
    {"eax", "ax", "al"}, {"edx", "dx", "dl"}, {"ecx", "cx", "cl"}, {"ebx", "bx", "bl"},
    {"esi", "si", "sil"}, {"edi", "di", "dil"}, {"ebp", "bp", "bpl"}, {"esp", "", "spl"},
    {"r8d", "r8w", "r8b"}, {"r9d", "r9w", "r9b"}, {"r10d", "r10w", "r10b"},
    {"r11d", "r11w", "r11b"}, {"r12d", "r12w", "r12b"}, {"r13d", "r13w", "r13b"},
    {"r14d", "r14w", "r14b"}, {"r15d", "r15w", "r15b"},
};

static const char *const synonyms[][2] = {
    {"pc", "rip"}, {"sp", "rsp"}, {"fp", "rbp"}, {"rflags", "eflags"}, {"arg1", "rdi"},
    {"arg2", "rsi"}, {"arg3", "rdx"}, {"arg4", "rcx"}, {"arg5", "r8"}, {"arg6", "r9"},
};

/* The registers that all frames share, by DWARF's number. */
static const enum register_number shared_registers[] = {
    [DWARF_EFLAGS] = REGISTER_EFLAGS, [50] = REGISTER_ES, [51] = REGISTER_CS, [52] = REGISTER_SS,
    [53] = REGISTER_DS, [54] = REGISTER_FS, [55] = REGISTER_GS, [58] = REGISTER_FS_BASE,
    [59] = REGISTER_GS_BASE,
};
/* clang-format on */

bool machine_probe_reads(uint64_t number)
{
    return number < DWARF_ST0;
}

size_t machine_registers(const struct machine_register **registers)
{
    *registers = whole_registers;
    return COUNT_OF(whole_registers);
}

/* xmm16 to xmm31, ymm0 to ymm31, zmm0 to zmm31, and k0 to k7, which are not listed. */
static bool find_wide_register(const char *name, struct machine_register *result)
{
    char spelled[sizeof "zmm31"];
    bool is_mask = *name == 'k';
    if (!*name || !strchr("kxyz", *name))
        return false;
    for (unsigned index = 0; index < (is_mask ? 8 : 32); index++) {
        snprintf(spelled, sizeof spelled, "%c%s%u", *name, is_mask ? "" : "mm", index % 32U);
        if (strcmp(name, spelled) != 0)
            continue;
        unsigned number = index < 16 ? DWARF_XMM0 + index : VECTOR_DWARF_XMM16 + index - 16;
        *result =
            is_mask ? (struct machine_register){name, VECTOR_DWARF_K0 + index, 8, MACHINE_INTEGER}
                    : (struct machine_register){name, number, 16 << (*name - 'x'), MACHINE_VECTOR};
        return true;
    }
    return false;
}

bool machine_find_register(const char *name, struct machine_register *result)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(name, synonyms[i][0]) == 0)
            name = synonyms[i][1];
    for (size_t i = 0; i < COUNT_OF(whole_registers); i++) {
        *result = whole_registers[i];
        if (strcmp(name, result->name) == 0)
            return true;
    }
    for (unsigned number = 0; *name && number < COUNT_OF(part_names); number++) {
        for (unsigned part = 0; part < COUNT_OF(part_names[0]); part++) {
            *result = (struct machine_register){part_names[number][part], number, 4 >> part,
                                                MACHINE_INTEGER};
            if (strcmp(name, result->name) == 0)
                return true;
        }
    }
    return find_wide_register(name, result);
}

/* The number of part `part` of a vector register; 0 for any other register. */
static unsigned part_number(unsigned number, unsigned part)
{
    bool is_high = number >= VECTOR_DWARF_XMM16 && number < VECTOR_DWARF_XMM16 + 16;
    if (part >= VECTOR_PARTS || (!is_high && (number < DWARF_XMM0 || number >= DWARF_ST0)))
        return 0;
    unsigned index = is_high ? number - VECTOR_DWARF_XMM16 + 16 : number - DWARF_XMM0;
    return VECTOR_FIRST_PART + index * VECTOR_PARTS + part;
}

/* The number by which vector_registers.h knows a register; 0 if it does not. */
static unsigned extended_number(unsigned number)
{
    if (number >= VECTOR_FIRST_PART || (number >= VECTOR_DWARF_K0 && number < VECTOR_DWARF_K0 + 8))
        return number;
    return number >= VECTOR_DWARF_XMM16 ? part_number(number, 0) : 0;
}

static struct piece extended_piece(struct thread *thread, unsigned number)
{
    struct piece piece = {.kind = PIECE_REGISTER, .register_number = number, .thread = thread};
    return vector_register_read(thread, extended_number(number), piece.bytes)
               ? piece
               : (struct piece){.kind = PIECE_MISSING,
                                .problem = "no such register on this processor"};
}

/* A register that a signal has saved has an address, and its other parts are not looked for. */
struct piece machine_register_part(const struct piece *low, unsigned part)
{
    unsigned number = part_number(low->register_number, part);
    return number && low->thread && !low->address
               ? extended_piece(low->thread, number)
               : (struct piece){.kind = PIECE_MISSING, .problem = low->problem};
}

static bool is_shared(unsigned number)
{
    return number < COUNT_OF(shared_registers) && shared_registers[number];
}

/* Finds a register in the FXSAVE area. Returns its size, or 0 if it is not there. */
static size_t find_float_register(unsigned number, size_t *offset)
{
    if (number >= DWARF_XMM0 && number < DWARF_ST0)
        *offset = offsetof(struct user_fpregs_struct, xmm_space) + (number - DWARF_XMM0) * 16;
    else if (number >= DWARF_ST0 && number <= DWARF_ST7)
        *offset = offsetof(struct user_fpregs_struct, st_space) + (number - DWARF_ST0) * 16;
    else
        *offset = offsetof(struct user_fpregs_struct, mxcsr);
    return number <= DWARF_ST7 ? 16 : number == DWARF_MXCSR ? 4 : 0;
}

static bool read_float_register(const struct frame *frame, struct piece *piece)
{
    struct process *process = frame->thread->process;
    size_t offset, size = find_float_register(piece->register_number, &offset);
    if (size == 0)
        return false;
    if (frame->registers.signal_context) {
        uint64_t area, field = frame->registers.signal_context + offsetof(ucontext_t, uc_mcontext) +
                               offsetof(mcontext_t, fpregs);
        if (!process_try_read(process, field, &area, sizeof area))
            return false;
        piece->address = area + offset;
        return process_try_read(process, piece->address, piece->bytes, size);
    }
    struct float_registers registers;
    return !error_occurred(thread_float_registers(frame->thread, &registers)) &&
           memcpy(piece->bytes, (char *)&registers.area + offset, size);
}

struct piece machine_register(const struct frame *frame, unsigned number, bool trusts_scratch)
{
    const struct frame_registers *registers = &frame->registers;
    struct piece piece = {
        .kind = PIECE_REGISTER, .register_number = number, .thread = frame->thread};
    bool is_known;
    if (number <= REGISTER_PC) {
        is_known = (registers->known & ~(trusts_scratch ? 0 : registers->scratch)) >> number & 1;
        memcpy(piece.bytes, &registers->value[number], sizeof(uint64_t));
        piece.address = registers->saved_at[number];
        /* A caller's stack pointer is computed and not saved, so it cannot be written. */
        if (!piece.address && !registers->is_innermost &&
            (number == REGISTER_SP || number == REGISTER_PC))
            piece.thread = NULL;
    } else if (is_shared(number)) {
        is_known = registers->is_innermost || number != DWARF_EFLAGS;
        uint64_t contents = thread_register(frame->thread, shared_registers[number]);
        memcpy(piece.bytes, &contents, sizeof contents);
    } else if (extended_number(number)) {
        if ((!registers->scratch || trusts_scratch) && !registers->signal_context)
            return extended_piece(frame->thread, number);
        is_known = false;
    } else {
        is_known = (!registers->scratch || trusts_scratch) && read_float_register(frame, &piece);
    }
    return is_known ? piece : (struct piece){.kind = PIECE_MISSING};
}

struct error *machine_write_register(const struct piece *piece)
{
    unsigned number = piece->register_number;
    size_t offset = 0, size = sizeof(uint64_t);
    bool is_general = number <= REGISTER_PC || is_shared(number);
    if (extended_number(number))
        return vector_register_write(piece->thread, extended_number(number), piece->bytes);
    if (!is_general)
        size = find_float_register(number, &offset);
    if (piece->address)
        return process_write(piece->thread->process, piece->address, piece->bytes, size);
    if (is_general) {
        uint64_t contents;
        memcpy(&contents, piece->bytes, sizeof contents);
        return thread_set_register(piece->thread,
                                   is_shared(number) ? shared_registers[number] : number, contents);
    }
    struct float_registers registers;
    TRY(thread_float_registers(piece->thread, &registers));
    memcpy((char *)&registers.area + offset, piece->bytes, size);
    return thread_set_float_registers(piece->thread, &registers);
}

char *machine_flag_names(uint64_t flags)
{
    static const char *const names[] = {"CF", NULL, "PF", NULL, "AF", NULL,
                                        "ZF", "SF", "TF", "IF", "DF", "OF"};
    struct buffer text = {0};
    for (size_t bit = 0; bit < COUNT_OF(names); bit++)
        if (names[bit] && (flags >> bit & 1))
            buffer_format(&text, "%s%s", text.size ? " " : "", names[bit]);
    return buffer_take(&text);
}
