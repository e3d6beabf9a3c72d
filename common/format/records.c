#include "common/format/records.h"

#define NUMBER(name) "n"
#define SIGNED(name) "i"
#define TIME(name) "t"
#define STACK(name) "s"
#define ADDRESS(name) "a"
#define PARENT(name) "p"
#define CODE(name) "c"
#define TEXT(name) "x"
#define BYTES(name) "b-"
#define DERIVED(name) "-"
#define ESSENTIAL true
#define EVENT false
#define RECORD(NAME, name, number, class, fields) [number] = {fields, class},

const struct record_layout record_layouts[RECORD_KIND_LIMIT] = {
#include "common/format/records.def"
};

const char *record_wait_name(enum record_wait_kind kind)
{
    static const char *const names[] = {
        [WAIT_MUTEX] = "mutex",
        [WAIT_READ_LOCK] = "read lock",
        [WAIT_WRITE_LOCK] = "write lock",
        [WAIT_CONDITION] = "condition variable",
        [WAIT_SEMAPHORE] = "semaphore",
        [WAIT_BARRIER] = "barrier",
        [WAIT_JOIN] = "join",
        [WAIT_GIL] = "GIL",
    };
    return kind <= WAIT_GIL ? names[kind] : "lock";
}
