/* The registers of AVX and AVX-512, 16 bytes at a time. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

struct thread;

/* DWARF has no numbers for the parts of a register. Part P of zmmN is given the number
 * VECTOR_FIRST_PART + N * VECTOR_PARTS + P. */
enum {
    VECTOR_DWARF_XMM16 = 67,
    VECTOR_DWARF_K0 = 118,
    VECTOR_FIRST_PART = 1 << 16,
    VECTOR_PARTS = 4
};

/* `number` is that of a mask register, or of a part other than xmm0 to xmm15. False if the
 * processor or the core file does not have it. */
bool vector_register_read(struct thread *thread, unsigned number, uint8_t bytes[16]);
struct error *vector_register_write(struct thread *thread, unsigned number,
                                    const uint8_t bytes[16]);
