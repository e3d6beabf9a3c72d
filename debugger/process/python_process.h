/* The CPython interpreter in a process or a core file, and a quick way to read its memory. */
#pragma once

#include "common/python/python_reader.h"
#include "debugger/process/process.h"

/* NULL unless `module`, which may be NULL, is an interpreter whose layout is known. Warns once of
 * one whose layout is not. */
const struct python_interpreter *python_of_module(struct module *module);

/* The module of the interpreter, or NULL. Accepts NULL. */
struct module *python_module(struct process *process);

/* Python's data is read a word at a time, so it is read through the process's cache. */
struct python_memory {
    struct python_reader reader;
    struct process *process;
};

/* False if `module`, which may be NULL, is no interpreter. */
bool python_memory_init(struct python_memory *memory, struct module *module);
