/* Compiled against one CPython's own headers. Prints each row of python_layout.def as
 * "NAME IN-THE-TABLE IN-THE-HEADERS", and the other facts that the reader relies on likewise. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#if PY_MINOR_VERSION >= 13
#define WORD(member) (offsetof(_Py_DebugOffsets, member) / 8)
#define FACT(member, type, field) WORD(member)
#else
#define FACT(member, type, field) offsetof(type, field)
#endif

#define runtime_finalizing FACT(runtime_state.finalizing, _PyRuntimeState, _finalizing)
#define runtime_interpreters                                                                       \
    FACT(runtime_state.interpreters_head, _PyRuntimeState, interpreters.head)
#define interpreter_next FACT(interpreter_state.next, PyInterpreterState, next)
#define thread_next FACT(thread_state.next, PyThreadState, next)
#define thread_handle FACT(thread_state.thread_id, PyThreadState, thread_id)
#define code_file FACT(code_object.filename, PyCodeObject, co_filename)
#define code_lines FACT(code_object.linetable, PyCodeObject, co_linetable)
#define code_first_line FACT(code_object.firstlineno, PyCodeObject, co_firstlineno)
#define object_type FACT(pyobject.ob_type, PyObject, ob_type)
#define bytes_size FACT(bytes_object.ob_size, PyVarObject, ob_size)
#define bytes_data FACT(bytes_object.ob_sval, PyBytesObject, ob_sval)
#define text_length FACT(unicode_object.length, PyASCIIObject, length)
#define text_state FACT(unicode_object.state, PyASCIIObject, state)

#if PY_MINOR_VERSION == 10
#define interpreter_threads offsetof(PyInterpreterState, tstate_head)
#define thread_frame offsetof(PyThreadState, frame)
#define loop_previous offsetof(CFrame, previous)
#define loop_frame 0
#define frame_previous offsetof(PyFrameObject, f_back)
#define frame_code offsetof(PyFrameObject, f_code)
#define frame_instruction offsetof(PyFrameObject, f_lasti)
#define frame_owner offsetof(PyFrameObject, f_stackdepth)
#define code_name offsetof(PyCodeObject, co_name)
#define code_instructions 0
#else
#define interpreter_threads FACT(interpreter_state.threads_head, PyInterpreterState, threads.head)
#define frame_previous FACT(interpreter_frame.previous, _PyInterpreterFrame, previous)
#define frame_code FACT(interpreter_frame.executable, _PyInterpreterFrame, f_code)
#define frame_instruction FACT(interpreter_frame.instr_ptr, _PyInterpreterFrame, prev_instr)
#define frame_owner FACT(interpreter_frame.owner, _PyInterpreterFrame, owner)
#define code_name FACT(code_object.qualname, PyCodeObject, co_qualname)
#define code_instructions FACT(code_object.co_code_adaptive, PyCodeObject, co_code_adaptive)
#endif

#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
#define thread_frame 0
#define loop_previous offsetof(_PyCFrame, previous)
#define loop_frame offsetof(_PyCFrame, current_frame)
#endif

#if PY_MINOR_VERSION <= 11
#define gil_holder offsetof(_PyRuntimeState, ceval.gil.last_holder)
#else
#define gil_holder                                                                                 \
    FACT(interpreter_state.gil_runtime_state_holder, PyInterpreterState, _gil.last_holder)
#endif

#if PY_MINOR_VERSION <= 12
#define thread_loop offsetof(PyThreadState, cframe)
#define text_ascii_data sizeof(PyASCIIObject)
#else
#define thread_frame WORD(thread_state.current_frame)
#define thread_loop 0
#define loop_previous 0
#define loop_frame 0
#define text_ascii_data WORD(unicode_object.asciiobject_size)
#endif

#if PY_MINOR_VERSION >= 14
#define frame_copy WORD(interpreter_frame.tlbc_index)
#define code_copies WORD(code_object.co_tlbc)
#else
#define frame_copy 0
#define code_copies 0
#endif

static void show(const char *name, size_t in_table, size_t in_headers)
{
    printf("%s %zu %zu\n", name, in_table, in_headers);
}

static void show_text_facts(void)
{
    PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
    unsigned state, shift = 2;
    memcpy(&state, &text.state, sizeof state);
#if defined Py_GIL_DISABLED && PY_MINOR_VERSION >= 14
    shift = 8;
#endif
    show("text_flags", (1U | 8 | 16) << shift, state);
    show("text_compact_data", PY_MINOR_VERSION >= 12 ? 16 : 24,
         sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject));
}

int main(void)
{
#define PYTHON_OFFSET(name, ...) show(#name, (size_t[]){__VA_ARGS__}[PY_MINOR_VERSION - 10], name);
#include "common/python/python_layout.def"
    show_text_facts();
#define IN_GIL(member)                                                                             \
    (offsetof(struct _gil_runtime_state, member) - offsetof(struct _gil_runtime_state, last_holder))
    show("gil_locked", 8, IN_GIL(locked));
    show("gil_condition", 24, IN_GIL(cond));
    show("gil_mutex", 24 + sizeof(pthread_cond_t), IN_GIL(mutex));
    show("gil_switch", 24 + sizeof(pthread_cond_t) + sizeof(pthread_mutex_t), IN_GIL(switch_cond));
#if PY_MINOR_VERSION <= 12
    show("root_is_near", 1, offsetof(PyThreadState, root_cframe) < 512);
#endif
#if PY_MINOR_VERSION >= 14
    show("entry_owner", 3, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
    show("entry_owner", 3, FRAME_OWNED_BY_CSTACK);
#endif
#if defined Py_GIL_DISABLED && PY_MINOR_VERSION >= 14
    show("copies_entries", 8, offsetof(_PyCodeArray, entries));
#endif
}
