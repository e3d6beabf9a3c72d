/* uthash, for cold tables. */
#pragma once

#include <stdlib.h>
#include <uthash.h>

/* Empties a table whose handle is `hh`, and frees its entries, which own nothing else. */
#define HASH_FREE_ALL(head)                                                                        \
    do {                                                                                           \
        __typeof__(head) hash_entry = (head);                                                      \
        HASH_CLEAR(hh, head);                                                                      \
        while (hash_entry) {                                                                       \
            __typeof__(head) hash_next = hash_entry->hh.next;                                      \
            free(hash_entry);                                                                      \
            hash_entry = hash_next;                                                                \
        }                                                                                          \
    } while (0)
