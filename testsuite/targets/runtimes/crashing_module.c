/* An extension module of Python that crashes with its arguments at hand. */
#include <Python.h>

static PyObject *crash(PyObject *module, PyObject *argument)
{
    PyObject *nothing = NULL, *junk = (PyObject *)"not a Python object at all";
    *(volatile int *)nothing = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
    return junk ? module : argument;
}

static PyObject *jump(PyObject *module, PyObject *argument)
{
    void **frame = __builtin_frame_address(0);
    frame[0] = frame[1] = (void *)0x1234;
    return module ? argument : NULL;
}

static PyMethodDef methods[] = {{"crash", crash, METH_O, NULL}, {"jump", jump, METH_O, NULL}, {0}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "crashing", NULL, -1, methods};

PyMODINIT_FUNC PyInit_crashing(void)
{
    return PyModule_Create(&definition);
}
