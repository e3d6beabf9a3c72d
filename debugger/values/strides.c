#include "debugger/values/strides.h"

/* Runs that are at most this far apart are read together with the gaps between them. */
enum { MAX_GAP_BYTES = 2048, MAX_BATCH_BYTES = 1 << 18 };

struct value value_strided(const struct value *first, struct type *type,
                           const struct value_strides *strides)
{
    struct stride_map map = {.first = *first, .run_bytes = type_size(first->type)};
    for (unsigned i = 0; i < strides->rank; i++) {
        if (map.strides.rank == 0 && strides->bytes[i] == (int64_t)map.run_bytes) {
            map.run_bytes *= strides->counts[i];
        } else if (strides->counts[i] != 1) {
            map.strides.counts[map.strides.rank] = strides->counts[i];
            map.strides.bytes[map.strides.rank++] = strides->bytes[i];
        }
    }
    if (map.strides.rank == 0 || type_size(type) == 0)
        return value_part(first, type, 0);
    struct arena *arena = &first->context->scratch.memory;
    struct location *location = location_of_piece(arena, &(struct piece){.kind = PIECE_MISSING});
    location->strides = arena_copy(arena, &map, sizeof map);
    return value_in(first->context, type, location);
}

uint64_t strides_resolve(struct value *part)
{
    const struct stride_map *map = part->location->strides;
    uint64_t within = part->offset % map->run_bytes, run = part->offset / map->run_bytes;
    part->place = map->first.place;
    part->location = map->first.location;
    part->offset = map->first.offset + within;
    for (unsigned i = 0; i < map->strides.rank; i++) {
        part->offset += run % map->strides.counts[i] * (uint64_t)map->strides.bytes[i];
        run /= map->strides.counts[i];
    }
    return run == 0 ? map->run_bytes - within : 0;
}

/* Reads `count` whole runs of one row, of which `first` is the first. */
static bool gather(const struct stride_map *map, struct value first, uint64_t count, char *buffer)
{
    int64_t stride = map->strides.bytes[0];
    uint64_t reach = (count - 1) * (uint64_t)llabs(stride), position = stride < 0 ? reach : 0;
    AUTO_FREE char *span = memory_allocate(reach + map->run_bytes);
    first.offset -= position;
    if (error_occurred(value_read(&first, span, reach + map->run_bytes)))
        return false;
    for (uint64_t i = 0; i < count; i++, position += (uint64_t)stride)
        memcpy(buffer + i * map->run_bytes, span + position, map->run_bytes);
    return true;
}

struct error *strides_read(const struct value *value, void *buffer, size_t size)
{
    const struct stride_map *map = value->location->strides;
    int64_t stride = map->strides.bytes[0];
    bool gathers = stride >= -MAX_GAP_BYTES && stride <= MAX_GAP_BYTES && stride != 0;
    for (uint64_t done = 0; done < size;) {
        struct value part = value_part(value, value->type, done);
        uint64_t row = map->strides.counts[0], count = row - part.offset / map->run_bytes % row;
        uint64_t adjacent = strides_resolve(&part);
        if (adjacent == 0)
            return error_of_kind(ERROR_UNAVAILABLE, "outside the array");
        count = gathers && adjacent == map->run_bytes ? MIN(MIN(count, (size - done) / adjacent),
                                                            MAX_BATCH_BYTES / (size_t)llabs(stride))
                                                      : 1;
        if (count > 1 && (gathers = gather(map, part, count, (char *)buffer + done))) {
            done += count * adjacent;
            continue;
        }
        adjacent = MIN(adjacent, size - done);
        TRY(value_read(&part, (char *)buffer + done, adjacent));
        done += adjacent;
    }
    return NULL;
}
