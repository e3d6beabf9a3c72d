/* The machine's calling convention: where arguments and results go. */
#pragma once

#include "debugger/values/value.h"

/* The value of `type` that a function has returned with these registers. */
struct error *convention_result(struct value_context *context, struct type *type,
                                const struct registers *registers,
                                const struct float_registers *float_registers,
                                struct value *result);

/* Whether the function's code plainly gives the address of a result in memory back to its caller.
 * LLVM leaves that out of a function whose callers it all knows. */
bool convention_returns_address(const struct symbols *symbols, Dwarf_Die *function);

struct convention_argument {
    struct value value; /* already of the parameter's type */
    bool by_address;    /* copy it into the target, and pass the copy's address */
};

struct convention_call {
    struct thread *thread;
    uint64_t function;
    struct type *result_type;
    const struct convention_argument *arguments;
    size_t argument_count;
    uint64_t static_chain; /* for a nested function */

    /* Copied to call_data_address() of its size, a multiple of 16, and back after the call. */
    void *block;
    size_t block_size;
    uint64_t result_address; /* if not 0, where a result that is returned in memory is to be made */
};

/* A pointer to a C++ method. */
struct convention_method {
    bool is_virtual;
    uint64_t target;    /* the address of the code, or the offset in the virtual table */
    int64_t adjustment; /* to `this` */
};

struct convention_method convention_decode_method(const uint64_t words[2]);
void convention_encode_method(struct convention_method method, uint64_t words[2]);

struct error *convention_call(struct value_context *context, const struct convention_call *request,
                              struct value *result);

/* Puts `value` where the caller of a function expects the result. */
struct error *convention_set_result(struct thread *thread, const struct value *value);

/* An error if the machine would not accept a return past some of the thread's frames. */
struct error *convention_check_return(struct thread *thread);
