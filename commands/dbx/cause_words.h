/* The causes of a stop or a trace, in words. */
#pragma once

#include "common/buffer.h"
#include "engine/session.h"

/* Appends a description of `cause`, or nothing if the place of the stop says it all. */
void cause_words_append(struct buffer *out, const struct stop_cause *cause);

/* Whether the description names the function, so that a trace line needs no place. */
bool cause_words_name_place(const struct stop_cause *cause);
