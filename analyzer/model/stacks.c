#include "analyzer/model/stacks.h"

#include "common/symbols/names.h"

bool function_is_called(const struct function *function, const char *wanted)
{
    return !strcmp(function->name, wanted) || symbols_name_matches(function->name, wanted);
}
