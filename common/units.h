/* Numbers, times and sizes as users type and read them. Case does not matter in a unit. */
#pragma once

#include "common/error.h"

#include <stdint.h>

#define KILOBYTE (UINT64_C(1) << 10)
#define MEGABYTE (UINT64_C(1) << 20)
#define GIGABYTE (UINT64_C(1) << 30)

/* A decimal whole number from `lowest` to `highest`. */
MUST_USE struct error *units_parse_count(const char *text, uint64_t lowest, uint64_t highest,
                                         uint64_t *count);

/* A whole or decimal number with ns, u, us, ms, s, min or h. Commands inherit different meanings
 * for a bare number and for `m`, so the caller gives both in nanoseconds; 0 refuses that form. */
MUST_USE struct error *units_parse_time(const char *text, uint64_t bare_ns, uint64_t m_ns,
                                        uint64_t *time_ns);

/* A whole or decimal number with B, K, KB, KiB, and the same for M, G and T, all powers of 1024.
 * A bare number counts in `bare_bytes`. */
MUST_USE struct error *units_parse_size(const char *text, uint64_t bare_bytes, uint64_t *bytes);

/* Short text that lives to the end of the full expression, or as long as its variable. */
struct units_text {
    char text[32];
};

/* Such as "1.5 ms" and "100 MB". */
struct units_text units_format_time(uint64_t time_ns);
struct units_text units_format_size(uint64_t bytes);
