/* A typed value of the target. Its bytes are read when they are first needed. */
#ifndef DEBUGGER_VALUES_VALUE_H
#define DEBUGGER_VALUES_VALUE_H

#include "debugger/values/frame.h"

struct value;

uint64_t value_size(const struct value *value);

/* Where the value lies, as for a watchpoint. The error says why it has no address. */
struct error *value_address(const struct value *value, uint64_t *address);

/* An integer, enumerator or pointer as a number; an array or function as its address. */
struct error *value_as_integer(struct value *value, uint64_t *result);

/* For a pointer or array, the size of what it points to; otherwise 0. */
uint64_t value_target_size(const struct value *value);

#endif
