/* Takes in Python's functions and interpreters. */
#include "analyzer/model/model.h"

#include "common/format/python_address.h"
#include "common/text.h"

static void note_function(struct model *model, const struct record_python_function *record)
{
    if (!python_address_is_one(record->start) ||
        table_find(&model->python_functions, record->start))
        return;
    const char *file = *record->file ? record->file : NULL;
    uint32_t object = file ? object_finder_add_python(&model->finder, file) : NO_OBJECT;
    uint32_t function =
        stack_builder_function(&model->builder, object, *record->name ? record->name : "<Unknown>",
                               file, (uint32_t)record->first_line);
    model->builder.stacks.functions.items[function].is_python = true;
    *table_insert(&model->python_functions, record->start) = function;
    model->catalog.has_python = true;
}

static void note_interpreter(struct model *model, uint32_t process,
                             const struct record_python_interpreter *record)
{
    const struct mapped_range *mapping =
        process == ANY_PROCESS
            ? NULL
            : range_map_find(&model->processes.items[process].objects, record->address);
    if (mapping)
        model->builder.stacks.objects.items[mapping->data[0]].holds_interpreter = true;
    if (record->allocator <= PYTHON_ALLOCATOR_MIMALLOC)
        model->catalog.python_allocators |= 1U << record->allocator;
    if (!*record->obstacle)
        return;
    AUTO_FREE char *text = string_format(
        "stacks have only native frames where Python%s%s runs, because that interpreter is %s",
        *record->version ? " " : "", record->version, record->obstacle);
    model_remark(model, text, false, 1);
}

void model_note_python(struct model *model, uint32_t process, const struct record *record)
{
    if (record->kind == RECORD_PYTHON_FUNCTION)
        note_function(model, &record->python_function);
    else
        note_interpreter(model, process, &record->python_interpreter);
}

bool model_call_python(struct model *model, uint32_t *path, uint64_t address)
{
    const uint64_t *function = table_find(&model->python_functions, address & ~PYTHON_LINE_MASK);
    if (!function)
        return false;
    uint32_t distance = address & PYTHON_LINE_MASK;
    uint32_t line = model->builder.stacks.functions.items[*function].line +
                    (distance == PYTHON_LINE_MASK ? 0 : distance);
    *path = stack_builder_call_function(&model->builder, *path, (uint32_t)*function, 0, line);
    return true;
}
