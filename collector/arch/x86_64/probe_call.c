/* A probe's call of libcollector.so. libcollector/arch/x86_64/probe_thunk.h has the other end. */
#include "collector/probes/provider.h"
#include "common/arch/arch.h"

#define APPEND(code, ...)                                                                          \
    buffer_append(&(code)->bytes, (const uint8_t[]){__VA_ARGS__},                                  \
                  sizeof(const uint8_t[]){__VA_ARGS__})

static void append_distance(struct probe_code *code, uint64_t to)
{
    int32_t distance = (int32_t)(to - probe_code_end(code) - sizeof distance);
    buffer_append(&code->bytes, &distance, sizeof distance);
}

void probe_emit_call(struct probe_code *code, uint64_t entry, const void *data, size_t size)
{
    APPEND(code, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea -128(%rsp), %rsp */
    probe_code_mark(code, UNWIND_RED_ZONE, 0);
    APPEND(code, 0x50); /* push %rax */
    probe_code_mark(code, UNWIND_RED_ZONE + 8, 0);
    APPEND(code, 0x48, 0x8d, 0x05); /* lea origin+1(%rip), %rax */
    append_distance(code, code->origin + 1);
    APPEND(code, 0x50); /* push %rax */
    probe_code_mark(code, UNWIND_RED_ZONE + 16, 0);
    APPEND(code, 0x48, 0xb8); /* movabs $entry, %rax */
    buffer_append(&code->bytes, &entry, sizeof entry);
    APPEND(code, 0xff, 0xd0, 0xe9); /* call *%rax; jmp past the data */

    uint64_t data_address = roundup(probe_code_end(code) + sizeof(int32_t), 8);
    append_distance(code, data_address + size);
    while (probe_code_end(code) < data_address)
        APPEND(code, 0xcc);
    if (size)
        buffer_append(&code->bytes, data, size);
    APPEND(code, 0x48, 0x8b, 0x44, 0x24, 0x08);                   /* mov 8(%rsp), %rax */
    APPEND(code, 0x48, 0x8d, 0xa4, 0x24, 0x90, 0x00, 0x00, 0x00); /* lea 144(%rsp), %rsp */
}
