/* The causes of a stop or a trace, in words. */
#pragma once

#include "common/buffer.h"
#include "engine/session.h"

/* Appends what there is to say of `cause` beyond the place of the stop, which may be nothing. */
void cause_words_append(struct buffer *out, const struct stop_cause *cause);

/* Whether those words say where the thread is, so that a trace need not add that. */
bool cause_words_name_place(const struct stop_cause *cause);
