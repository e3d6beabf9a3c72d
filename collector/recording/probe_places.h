/* Where the code of probes lies in the recorded processes, for stacks that are unwound from
 * outside. Any thread may use it. */
#pragma once

#include "common/unwind/probe_map.h"

#include <sys/types.h>

struct probe_places;
struct probe_rows;

struct probe_places *probe_places_create(void);
void probe_places_destroy(struct probe_places *places); /* accepts NULL */

/* Copies the rows of `size` bytes of code that was generated for the address `base`. Many
 * processes can share the result, which lasts as long as `places`. */
const struct probe_rows *probe_places_keep_rows(struct probe_places *places, uint64_t base,
                                                size_t size, const struct probe_row *rows,
                                                size_t count);

/* Process `pid` has that code at `start`, and the rows' origins lie `bias` further on in it. */
void probe_places_add(struct probe_places *places, pid_t pid, uint64_t start, uint64_t bias,
                      const struct probe_rows *rows);

/* As `find_probe` in struct unwind_space. A forked child has its parent's probes, so those of
 * another process count if `pid` has none there. Accepts NULL. */
const struct probe_row *probe_places_find(struct probe_places *places, pid_t pid, uint64_t address,
                                          uint64_t *base);
