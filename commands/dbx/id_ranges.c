#include "commands/dbx/id_ranges.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/units.h"

#include <limits.h>
#include <string.h>

bool id_range_parse(const char *word, struct id_range *result)
{
    size_t length = strcspn(word, "-");
    AUTO_FREE char *head = string_copy_part(word, length);
    uint64_t first = 0, last = 0;
    if (error_occurred(units_parse_count(head, 1, INT_MAX, &first)) ||
        error_occurred(
            units_parse_count(word[length] ? word + length + 1 : word, first, INT_MAX, &last)))
        return false;
    *result = (struct id_range){(int)first, (int)last};
    return true;
}
