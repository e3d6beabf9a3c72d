/* Stacks and code as gprofng wants them: addresses in one address space, which it looks up in the
 * files itself. Every object gets a place of its own, whichever processes loaded it. */
#pragma once

#include "analyzer/export/support.h"

/* Writes the record of data.frameinfo whose ID is `stack` plus one. */
void gprofng_put_stack(FILE *output, const struct stacks *stacks, uint32_t stack);

/* Writes map.xml's elements, and copies the objects into `folder`/archives. */
MUST_USE struct error *gprofng_put_map(FILE *output, const struct stacks *stacks,
                                       const char *folder);

void gprofng_put_xml_text(FILE *output, const char *text);
