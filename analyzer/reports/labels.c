#include "analyzer/reports/labels.h"

#include "analyzer/model/numbering.h"
#include "common/buffer.h"

#include <inttypes.h>

enum { BUILD_ID_DIGITS_SHOWN = 8 };

/* How alike two functions are, from least to most. Each level includes those before it. */
enum likeness { SAME_NAME, SAME_OBJECT_NAME, SAME_PATH, SAME_OBJECT, LIKENESSES };

struct likeness_counts {
    const struct stacks *stacks;
    struct numbering keys;
    ARRAY(uint32_t) counts; /* by number in `keys` */
};

static uint32_t *count_of(struct likeness_counts *all, const struct function *function,
                          enum likeness likeness)
{
    const struct load_object *object = &all->stacks->objects.items[function->object];
    const uintptr_t traits[LIKENESSES] = {0, (uintptr_t)object->name, (uintptr_t)object->path,
                                          function->object};
    uint32_t number = numbering_get(
        &all->keys, (struct key){(uintptr_t)function->name, likeness, traits[likeness]});
    ARRAY_RESIZE(&all->counts, all->keys.keys.count);
    return &all->counts.items[number];
}

static char *make_label(struct likeness_counts *all, const struct function *function)
{
    const struct load_object *object = &all->stacks->objects.items[function->object];
    uint32_t alike[LIKENESSES];
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++)
        alike[likeness] = *count_of(all, function, likeness);
    AUTO_BUFFER struct buffer parts = {0};
    if (alike[SAME_NAME] > alike[SAME_OBJECT] && function->object != NO_OBJECT)
        buffer_format(&parts, ", %s",
                      alike[SAME_OBJECT_NAME] > alike[SAME_PATH] ? object->path : object->name);
    if (alike[SAME_PATH] > alike[SAME_OBJECT] && *object->build_id)
        buffer_format(&parts, ", build %.*s", BUILD_ID_DIGITS_SHOWN, object->build_id);
    if (alike[SAME_OBJECT] > 1 && function->file)
        buffer_format(&parts, ", %s:%" PRIu32, basename(function->file), function->line);
    return parts.size ? string_format("%s (%s)", function->name, parts.bytes + strlen(", "))
                      : string_copy(function->name);
}

void labels_make(const struct stacks *stacks, string_array *labels)
{
    struct likeness_counts all = {.stacks = stacks};
    ARRAY_FOREACH(function, &stacks->functions)
        for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++)
            ++*count_of(&all, function, likeness);
    *labels = (string_array){0};
    ARRAY_FOREACH(function, &stacks->functions)
        ARRAY_PUSH(labels, make_label(&all, function));
    numbering_deinit(&all.keys);
    ARRAY_DEINIT(&all.counts);
}
