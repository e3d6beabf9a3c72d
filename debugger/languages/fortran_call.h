/* A call of a Fortran procedure, while its arguments are laid out. */
#pragma once

#include "common/buffer.h"
#include "debugger/languages/fortran_evaluate.h"

/* An address in the target, or an offset into the call's block, whose address is not known yet. */
struct fortran_address {
    uint64_t number;
    bool is_in_block;
};

/* An array that was copied into the block because it has gaps, and is copied back afterwards. */
struct fortran_copy {
    struct value original;
    uint64_t offset;
};

/* The temporary objects of a call, which go on the target's stack. */
struct fortran_block {
    struct buffer bytes;
    ARRAY(uint64_t) pointers; /* where in the block there are offsets into it */
    ARRAY(struct fortran_copy) copies;
};

/* Appends `size` bytes, or zeros if `bytes` is NULL. */
struct error *fortran_block_add(struct fortran_block *block, const void *bytes, uint64_t size,
                                struct fortran_address *result);
void fortran_block_set_pointer(struct fortran_block *block, uint64_t offset,
                               struct fortran_address target);

bool fortran_can_be_passed_object(struct type *object, struct type *dummy);

/* Makes `*actual` suit a dummy argument of that type, or says why it cannot. */
struct error *fortran_match_argument(struct value *actual, struct type *dummy);

/* The address to pass for a dummy argument that is passed by reference. `declared` is the actual
 * argument before fortran_load(), and `actual` after it and fortran_match_argument(). */
struct error *fortran_pass_by_reference(struct fortran_block *block, const struct value *declared,
                                        const struct value *actual, struct type *dummy,
                                        struct fortran_address *result);
