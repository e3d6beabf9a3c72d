/* A program may have Python's interpreter linked into it without exporting its symbols. The library
 * cannot see the file's own table of symbols, so it is told their addresses. */
#include "collector/recording/recording.h"
#include "common/file.h"
#include "common/symbols/symbols.h"

#include <sys/stat.h>

static struct error *start(struct data_source *source)
{
    static const char *const names[] = CONTROL_PYTHON_SYMBOLS;
    struct recording *recording = source->recording;
    struct symbols *symbols = recording->program.symbols;
    struct control_python *python = &recording->control->settings.python;
    struct stat status;
    source->is_idle = true;
    if (!recording->settings.python || !program_hides_python(symbols))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct symbols_symbol symbol;
        if (symbols_find_symbol(symbols, names[i], &symbol))
            python->addresses[i] = symbol.address;
    }
    if (python->addresses[0] && stat(symbols_path(symbols), &status) == 0) {
        python->file_size = (uint64_t)status.st_size;
        python->file_modified_ns = file_modified_ns(&status);
    } else {
        recording_warn(recording,
                       "stacks have only native frames where Python runs, because %s has the "
                       "interpreter linked into it and no symbols for it; link it with -rdynamic",
                       symbols_name(symbols));
    }
    return NULL;
}

static const struct data_source_type python_source = {.start = start};
REGISTRY_ADD(recording_sources, python_source);
