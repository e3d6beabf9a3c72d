/* Asks the collector for the image of an object's probes, and maps it. */
#pragma once

#include "common/format/probe_exchange.h"

struct probed_object {
    const char *path; /* empty for the program */
    uint64_t key, bias;
    uintptr_t start, end, inside;
};

/* All zeros at first. */
struct probe_asker {
    void *window; /* the exchange's chunk, once it is mapped */
};

void probe_asker_deinit(struct probe_asker *asker);

/* Fills in all of `image` but `next` and `state`. False if the object has no probes, or after a
 * failure, which is counted. */
bool probe_ask_for_image(struct probe_asker *asker, const struct probed_object *object,
                         struct probe_image *image);
