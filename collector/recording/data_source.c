#include "collector/recording/data_source.h"

struct data_source *data_sources_add(data_source_array *sources, struct data_source source,
                                     uint32_t kinds)
{
    if (source.type->kinds && !(source.type->kinds & kinds))
        return NULL;
    source.state = memory_allocate(MAX(source.type->state_size, 1));
    return *ARRAY_PUSH(sources, memory_copy(&source, sizeof source));
}

void *data_sources_find(const data_source_array *sources, const struct data_source_type *type)
{
    ARRAY_FOREACH(each, sources)
        if ((*each)->type == type)
            return (*each)->state;
    return NULL;
}

void data_sources_stop(data_source_array *sources)
{
    ARRAY_FOREACH(each, sources)
        if ((*each)->type->stop)
            (*each)->type->stop((*each)->state);
    ARRAY_FOREACH(each, sources) {
        free((*each)->state);
        free(*each);
    }
    ARRAY_DEINIT(sources);
}
