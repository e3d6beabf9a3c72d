/* What the instruction before a return address calls. Each `address` is that of its last byte. */
#pragma once

#include "common/symbols/disassemble.h"

/* All zeros if the instruction is no call. */
struct instruction call_site_decode(struct symbols *symbols, uint64_t address);

/* The function or stub that is called directly or through the global offset table, or NULL. */
const char *call_site_callee_name(struct symbols *symbols, uint64_t address);
