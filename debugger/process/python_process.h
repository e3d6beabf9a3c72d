/* The CPython interpreter in a process or a core file, and a quick way to read its memory. */
#pragma once

#include "common/python/python_reader.h"
#include "debugger/process/process.h"

/* NULL unless `module`, which may be NULL, is an interpreter whose layout is known. Warns once of
 * one whose layout is not. */
const struct python_interpreter *python_of_module(struct module *module);

/* The module of the interpreter, or NULL. Accepts NULL. */
struct module *python_module(struct process *process);

enum { PYTHON_LINE_BYTES = 256, PYTHON_LINE_COUNT = 128 };

/* Python's data is read a word at a time, so this keeps the lines of memory that were read last. It
 * is valid while the process stays stopped, and must not be moved. */
struct python_memory {
    struct python_reader reader;
    struct process *process;
    uint64_t tags[PYTHON_LINE_COUNT];
    uint8_t lines[PYTHON_LINE_COUNT][PYTHON_LINE_BYTES];
};

/* False if `module`, which may be NULL, is no interpreter. */
bool python_memory_init(struct python_memory *memory, struct module *module);
