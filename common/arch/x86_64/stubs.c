/* The form of PLT stubs and of their relocations. */
#include <elf.h>
#include <string.h>

#include "common/symbols/disassemble.h"
#include "common/symbols/thunks.h"
#include "common/text.h"

enum { SHORT_STUB_SIZE = 8, STUB_SIZE = 16 };

/* Not every linker records the size. Short stubs are recognized by two jumps in a row. */
size_t instruction_stub_size(const uint8_t *bytes, size_t available)
{
    static const uint8_t indirect_jump[] = {0xff, 0x25};
    bool has_two_jumps = available >= STUB_SIZE &&
                         memcmp(bytes, indirect_jump, sizeof indirect_jump) == 0 &&
                         memcmp(bytes + SHORT_STUB_SIZE, indirect_jump, sizeof indirect_jump) == 0;
    return has_two_jumps ? SHORT_STUB_SIZE : STUB_SIZE;
}

bool instruction_slot_is_relative(uint64_t relocation_type)
{
    return relocation_type == R_X86_64_IRELATIVE || relocation_type == R_X86_64_RELATIVE;
}

bool thunk_is_retpoline(const char *name)
{
    return text_starts_with(name, "__x86_indirect_thunk") ||
           text_starts_with(name, "__x86_return_thunk") ||
           text_starts_with(name, "__llvm_retpoline_") ||
           text_starts_with(name, "__llvm_lvi_thunk_");
}
