/* The call stack of a stopped thread, unwound only as far as it is asked for. */
#pragma once

#include "common/symbols/addresses.h"
#include "debugger/values/python_calls.h"

struct stack;

enum frame_kind {
    FRAME_CALL,
    FRAME_INLINED,   /* shares its pc, CFA and registers with the next frame */
    FRAME_TAIL_CALL, /* a caller that jumped here and so left nothing on the stack */
    FRAME_SIGNAL,    /* the kernel's, between a handler and the code that it interrupted */
    FRAME_PYTHON,    /* stands as the caller of the interpreter's frame that runs it, its `host` */
};

/* The general registers as one activation sees them. */
struct frame_registers {
    uint64_t value[FRAME_REGISTER_COUNT];
    uint64_t saved_at[FRAME_REGISTER_COUNT]; /* where a callee put it; 0 if still in the register */
    frame_register_set known;
    frame_register_set scratch; /* those that a callee was free to change, and may have */
    /* The ucontext_t that holds the other registers of code that a signal interrupted, or 0. */
    uint64_t signal_context;
    bool is_innermost;
};

struct frame {
    struct stack *stack;
    struct thread *thread;
    size_t index;        /* 0 is the innermost */
    size_t hidden_count; /* how many of the frames further in are frame_is_hidden() */
    size_t native_index; /* what `index` would be without Python's frames; for one, its host's */
    enum frame_kind kind;
    uint64_t pc;                 /* in outer frames, the return address */
    uint64_t code_pc;            /* inside the instruction being executed: what to look up */
    uint64_t cfa;                /* the stack pointer once the call has returned; 0 if unknown */
    struct module *module;       /* NULL in generated code and after a wild jump */
    struct symbols *symbols;     /* NULL without a module, or if its file is unreadable */
    struct symbols_frame source; /* zeroed without `symbols`; addresses are the file's */
    const struct frame
        *host; /* the frame that holds this one: itself, unless it is inlined or Python's */
    unsigned inline_depth; /* how many inlined calls at `code_pc` are further in */
    struct frame_registers registers;
    struct python_call python; /* of a FRAME_PYTHON, which has no module */
};

/* A stack is valid for one generation of the process, and costs nothing until a frame is asked
 * for. It leaves out the `unentered_inlines` innermost inlined calls: those that start at the pc,
 * and that the user has not stepped into yet. */
struct stack *stack_create(struct thread *thread, unsigned unentered_inlines);
/* The same, with Python's frames among the native ones. */
struct stack *stack_create_with_python(struct thread *thread, unsigned unentered_inlines);
void stack_destroy(struct stack *stack); /* Accepts NULL. */

static inline void stack_cleanup(struct stack **stack)
{
    stack_destroy(*stack);
}

#define AUTO_STACK CLEANUP(stack_cleanup)

/* A new stack of `frame` and its callers, with the same indexes, so that a walk over a very deep
 * stack need not keep every frame. `frame` must not be of kind FRAME_TAIL_CALL or FRAME_PYTHON. */
struct stack *stack_create_from(const struct frame *frame);

/* NULL past the outermost frame. Frames live as long as their stack. */
const struct frame *stack_frame(struct stack *stack, size_t index);

/* The next frame outwards that is not Python's, or NULL. */
const struct frame *frame_native_caller(const struct frame *frame);

/* The native frame with that `native_index`, or NULL. */
const struct frame *stack_native_frame(struct stack *stack, size_t native_index);

/* The native frame with that frame_number(), or NULL. */
const struct frame *stack_frame_numbered(struct stack *stack, size_t number);

/* Once stack_frame() has returned NULL: why the stack ends early, or NULL if it is whole. */
const char *stack_problem(const struct stack *stack);

/* The function's name without parameters, or "??". */
const char *frame_function_name(const struct frame *frame);

/* Whether it is a call of the function that the user names so. */
bool frame_is_named(const struct frame *frame, const char *name);

/* Whether it is in one of cdbx's own libraries, which are not shown to the user. */
bool frame_is_hidden(const struct frame *frame);

/* What the user sees: native frames count from 1, and so do Python's. A hidden one has 0. */
size_t frame_number(const struct frame *frame);
/* `frame`, or if that is hidden its nearest caller that is not, if there is one. Accepts NULL. */
const struct frame *frame_skip_hidden(const struct frame *frame);

/* Whether it is `main`, whose callers are only start-up code. */
bool frame_is_main(const struct frame *frame);

/* Whether the C library's start-up code is its caller, as it is once `main` has ended in a tail
 * call. This reads none of that library's debug information. */
bool frame_is_called_at_start(const struct frame *frame);

/* For stepping: the CFA and return address of the innermost machine frame, with no look at names
 * or lines. The address is 0 in the outermost frame. False if they cannot be worked out. */
bool frame_innermost_return(struct thread *thread, uint64_t *cfa, uint64_t *return_address);
