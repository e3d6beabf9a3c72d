/* Compiled against one CPython's own headers. Prints each row of object_layout.def as
 * "NAME IN-THE-TABLE IN-THE-HEADERS". */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#if PY_MINOR_VERSION == 10
typedef PyFrameObject frame;
#define frame_variables offsetof(frame, f_localsplus)
#define code_variables offsetof(PyCodeObject, co_varnames)
#define code_variable_kinds 0
#define code_cells offsetof(PyCodeObject, co_cellvars)
#define code_free_cells offsetof(PyCodeObject, co_freevars)
#else
typedef _PyInterpreterFrame frame;
#define frame_variables offsetof(frame, localsplus)
#define code_variables offsetof(PyCodeObject, co_localsplusnames)
#define code_variable_kinds offsetof(PyCodeObject, co_localspluskinds)
#define code_cells 0
#define code_free_cells 0
#endif

#if PY_MINOR_VERSION >= 12
#define integer_digits offsetof(PyLongObject, long_value.ob_digit)
#else
#define integer_digits offsetof(PyLongObject, ob_digit)
#endif

#define frame_globals offsetof(frame, f_globals)
#define frame_builtins offsetof(frame, f_builtins)
#define frame_names offsetof(frame, f_locals)
#define code_positional_count offsetof(PyCodeObject, co_argcount)
#define code_keyword_count offsetof(PyCodeObject, co_kwonlyargcount)
#define code_flags offsetof(PyCodeObject, co_flags)
#define type_name offsetof(PyTypeObject, tp_name)
#define type_size offsetof(PyTypeObject, tp_basicsize)
#define type_item_size offsetof(PyTypeObject, tp_itemsize)
#define type_flags offsetof(PyTypeObject, tp_flags)
#define type_members offsetof(PyTypeObject, tp_members)
#define type_base offsetof(PyTypeObject, tp_base)
#define type_dictionary offsetof(PyTypeObject, tp_dict)
#define type_dictionary_offset offsetof(PyTypeObject, tp_dictoffset)
#define type_ancestors offsetof(PyTypeObject, tp_mro)
#define type_shared_keys offsetof(PyHeapTypeObject, ht_cached_keys)
#define body sizeof(PyObject)
#define tuple_items offsetof(PyTupleObject, ob_item)
#define list_items offsetof(PyListObject, ob_item)
#define dictionary_keys offsetof(PyDictObject, ma_keys)
#define dictionary_values offsetof(PyDictObject, ma_values)
#define set_count offsetof(PySetObject, used)
#define set_mask offsetof(PySetObject, mask)
#define set_table offsetof(PySetObject, table)
#define bytearray_data offsetof(PyByteArrayObject, ob_start)
#define function_name offsetof(PyFunctionObject, func_qualname)
#define generator_name offsetof(PyGenObject, gi_qualname)
#define exception_arguments offsetof(PyBaseExceptionObject, args)

static void show(const char *name, size_t row, size_t shift, size_t truth)
{
    printf("%s %zu %zu\n", name, row ? row + shift : 0, truth);
}

#define ROW(...) ((size_t[]){__VA_ARGS__})[PY_MINOR_VERSION - 10]
#define IN_FRAME(name, ...) show(#name, ROW(__VA_ARGS__), 0, name);
#define IN_OBJECT(name, ...) show(#name, ROW(__VA_ARGS__), sizeof(PyObject) - 16, name);

int main(void)
{
#include "debugger/python/object_layout.def"
    return 0;
}
