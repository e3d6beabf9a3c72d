/* Reads the call stacks of CPython 3.10 to 3.15 from its memory: the caller's own, another
 * process's or a core file's. It needs the interpreter's exported symbols and no debug information.
 *
 * Nothing here allocates, locks, changes errno or keeps state, so all of it may run in a signal
 * handler. The memory is untrusted, and every walk is bounded. See docs/internals/python.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The object that defines this function is the interpreter. */
#define PYTHON_INTERPRETER_SYMBOL "PyEval_EvalCode"

/* Offsets in the interpreter's structures; python_layout.def explains each. */
struct python_layout {
#define PYTHON_OFFSET(name, ...) uint32_t name;
#include "common/python/python_layout.def"
#undef PYTHON_OFFSET
};

struct python_interpreter {
    unsigned major, minor; /* both 0 if the version is older than 3.10 */
    bool is_free_threaded;
    uint64_t runtime;   /* the address of _PyRuntime */
    uint64_t code_type; /* and of PyCode_Type */
    struct python_layout layout;
};

struct python_reader {
    const struct python_interpreter *interpreter;
    /* False unless all `size` bytes were read. NULL stands for the caller's own memory, unchecked.
     */
    bool (*read)(void *context, uint64_t address, void *into, size_t size);
    void *context;
};

static inline bool python_read(const struct python_reader *reader, uint64_t address, void *into,
                               size_t size)
{
    if (reader->read)
        return reader->read(reader->context, address, into, size);
    memcpy(into, (const void *)address, size); /* NOLINT(performance-no-int-to-ptr) */
    return true;
}

/* 0 if it cannot be read. */
static inline uint64_t python_word(const struct python_reader *reader, uint64_t address)
{
    uint64_t word;
    return python_read(reader, address, &word, sizeof word) ? word : 0;
}

/* The address of a function or variable that the interpreter exports, or 0. A program that links to
 * libpython may hold the only live copy of a variable, so look in the executable first. */
typedef uint64_t python_symbol_finder(void *context, const char *name);

/* Fills `interpreter`, reading only constants. If its stacks cannot be read, returns why, in words
 * that follow "it is", and fills only the version. Ignores `reader->interpreter`. */
const char *python_identify(struct python_interpreter *interpreter,
                            const struct python_reader *reader, python_symbol_finder *find_symbol,
                            void *context);

enum { PYTHON_VERSION_SIZE = sizeof "255.255t" };

/* As in "3.14t"; empty if the version is older than 3.10. */
void python_describe_version(const struct python_interpreter *interpreter,
                             char version[PYTHON_VERSION_SIZE]);

/* The PyThreadState that is finalizing the interpreter, or 0. It frees the states of other threads,
 * which may still be running. */
static inline uint64_t python_finalizing_thread(const struct python_reader *reader)
{
    const struct python_interpreter *python = reader->interpreter;
    return python_word(reader, python->runtime + python->layout.runtime_finalizing);
}

/* The address of the PyThreadState whose Python code runs innermost on the native stack that lies
 * from `low` up to `high`, or 0. Takes time in proportion to the number of threads. */
uint64_t python_find_thread(const struct python_reader *reader, uint64_t low, uint64_t high);

enum {
    PYTHON_MOST_FRAMES = 1 << 16,
    PYTHON_ENTRY_OWNER = 3, /* from 3.12, a frame with this owner or a higher one runs no code */
};

struct python_frame {
    uint64_t address;     /* of the _PyInterpreterFrame or, in 3.10, the PyFrameObject */
    uint64_t code;        /* the code object */
    uint64_t instruction; /* for python_frame_offset */
    /* An address in the native frame of the evaluation loop that runs this frame: at or above that
     * frame's stack pointer, and below its caller's. UINT64_MAX if the walk ended too early. */
    uint64_t anchor;
};

enum python_walk {
    PYTHON_WHOLE,
    PYTHON_TOO_DEEP, /* the array is full */
    PYTHON_BROKEN,   /* a frame was half made, or the memory is not what it should be */
};

/* Stores the frames of the PyThreadState at `thread`, innermost first, and their number in `count`.
 */
enum python_walk python_read_frames(const struct python_reader *reader, uint64_t thread,
                                    struct python_frame *frames, size_t capacity, size_t *count);

/* Whether the process has subinterpreters. The newest interpreter heads the list, and the next word
 * points to the main one. */
static inline bool python_has_subinterpreters(const struct python_reader *reader)
{
    const struct python_interpreter *python = reader->interpreter;
    uint64_t head = python->runtime + python->layout.runtime_interpreters;
    return python_word(reader, head) != python_word(reader, head + sizeof head);
}

/* Where one interpreter calls another, each has its own thread state on the same native stack. This
 * appends to the `count` frames of a whole walk those of the states further out, up to `high`. */
enum python_walk python_read_outer_frames(const struct python_reader *reader, uint64_t high,
                                          struct python_frame *frames, size_t capacity,
                                          size_t *count);

/* Given the stack pointers of a native frame and of its caller, how many of the `count` Python
 * frames at `frames` that native frame runs. Ask for each native frame, from the innermost. */
static inline size_t python_frames_run_by(const struct python_frame *frames, size_t count,
                                          uint64_t sp, uint64_t caller_sp)
{
    enum { RED_ZONE = 256 };
    size_t run = 0;
    while (run < count && frames[run].anchor >= sp - RED_ZONE && frames[run].anchor < caller_sp)
        run++;
    return run;
}

/* Puts the `address` of each Python frame, unless that is 0, among the native `addresses`, as a
 * caller of the native frame that runs it. `sps` has the native frames' stack pointers. All three
 * start at the innermost frame. `addresses` needs room for both counts. Returns its new count. */
size_t python_splice(uint64_t *addresses, const uint64_t *sps, size_t native_count,
                     const struct python_frame *frames, size_t python_count);

/* How far the frame has come in its code, in bytes; negative if it has not begun. */
int64_t python_frame_offset(const struct python_reader *reader, const struct python_frame *frame);

/* The line of the instruction at `offset` in a code object, or 0 if that is not known. An
 * instruction that the compiler gave no line has that of the one before. */
uint32_t python_code_line(const struct python_reader *reader, uint64_t code, int64_t offset);

enum { PYTHON_NAME_SIZE = 512, PYTHON_FILE_SIZE = 4096 };

struct python_function {
    uint32_t first_line;
    char name[PYTHON_NAME_SIZE]; /* qualified, except in 3.10 */
    char file[PYTHON_FILE_SIZE];
};

bool python_read_function(const struct python_reader *reader, uint64_t code,
                          struct python_function *function);

/* Whether it is a stub of the interpreter's own, which a traceback leaves out too. */
bool python_code_is_internal(const struct python_reader *reader, uint64_t code);

/* A hash of a code object's names and lines, which tells a code object from an earlier one at the
 * same address. 0 if it cannot be read. */
uint64_t python_code_fingerprint(const struct python_reader *reader, uint64_t code);

/* The characters of a str object. */
struct python_characters {
    uint64_t address, count;
    unsigned width; /* in bytes */
};

bool python_find_characters(const struct python_reader *reader, uint64_t text,
                            struct python_characters *characters);

/* A much cheaper and weaker test than the fingerprint, for the caller's own memory: the addresses
 * that a code object holds, its first line, and the last bytes of its name and of its file. */
struct python_code_stamp {
    uint64_t of_code, of_ends;
    uint64_t name_end, file_end; /* where those bytes are */
};

void python_code_stamp(const struct python_interpreter *interpreter, uint64_t code,
                       struct python_code_stamp *stamp);

static inline uint64_t python_stamp_of_code(const struct python_layout *layout, uint64_t code)
{
    const struct python_reader own = {0};
    return python_word(&own, code + layout->code_name) +
           (python_word(&own, code + layout->code_file) << 8) +
           (python_word(&own, code + layout->code_lines) << 16) +
           (python_word(&own, code + layout->code_first_line) << 40);
}

static inline uint64_t python_stamp_of_ends(const struct python_code_stamp *stamp)
{
    const struct python_reader own = {0};
    return 3 * python_word(&own, stamp->name_end) + python_word(&own, stamp->file_end);
}

static inline bool python_code_has_stamp(const struct python_layout *layout, uint64_t code,
                                         const struct python_code_stamp *stamp)
{
    return python_stamp_of_code(layout, code) == stamp->of_code &&
           python_stamp_of_ends(stamp) == stamp->of_ends;
}

/* Copies the str object at `text` as UTF-8 with a NUL, cut to fit `size`. A surrogate that stands
 * for a byte of a file's name becomes that byte. */
bool python_read_text(const struct python_reader *reader, uint64_t text, char *into, size_t size);

struct python_gil {
    uint64_t mutex;  /* the pthread_mutex_t that guards it */
    uint64_t holder; /* the pthread_t of the thread that holds it; 0 while it is free */
    /* The address is where a thread that has let it go waits for another to take it. */
    bool is_handover;
};

/* Whether `address` lies in a condition variable or mutex of some interpreter's GIL. */
bool python_find_gil(const struct python_reader *reader, uint64_t address, struct python_gil *gil);
