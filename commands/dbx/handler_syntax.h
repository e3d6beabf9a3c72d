/* The text of a handler, EVENT [WORD...] [MODIFIER [VALUE]]..., read and written. */
#pragma once

#include "commands/dbx/event_syntax.h"

/* Fills in the event and the modifiers of `draft`. `session` only serves to look up a bare name. */
MUST_USE struct error *handler_syntax_parse(struct session *session, const char *text,
                                            struct handler_draft *draft);

/* The value of `-count`: a number, or "infinity". */
MUST_USE struct error *handler_syntax_parse_limit(const char *text, uint64_t *limit);

/* The command that would make the handler again. The caller frees it. */
char *handler_syntax_describe(const struct handler_info *handler);
