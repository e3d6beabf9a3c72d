#include "libcollector/core/sandbox.h"

#include "libcollector/core/library_state.h"
#include "libcollector/core/proc_self.h"

#include <errno.h>
#include <string.h>

static bool permits(long number, const long arguments[CALL_ARGUMENTS])
{
    call_set forbidden = library.sandbox.forbidden;
    /* Tracing reads this clock for each event, so the list is not searched for it. */
    if (number == SYS_clock_gettime && arguments[0] == CLOCK_MONOTONIC)
        return !(forbidden & CALL_BIT(CALL_READ_TIME));
    return !forbidden || calls_permit(forbidden, number, arguments);
}

long sandbox_call(long number, long first, long second, long third, long fourth)
{
    if (UNLIKELY(library.sandbox.forbidden) &&
        !permits(number, (long[CALL_ARGUMENTS]){first, second, third, fourth}))
        return -EPERM;
    return machine_call(number, first, second, third, fourth);
}

/* Each of these functions takes only integers and pointers, and fails with -1. syscall() takes the
 * most: a number and six arguments. */
#define DEFINE_GUARD(function, number, ...)                                                        \
    static long guard_##function(long a, long b, long c, long d, long e, long f, long g)           \
    {                                                                                              \
        if (permits(number, (long[CALL_ARGUMENTS]){__VA_ARGS__}))                                  \
            return library.sandbox.imports[SANDBOX_INDEX_##function](a, b, c, d, e, f, g);         \
        errno = EPERM;                                                                             \
        return -1;                                                                                 \
    }
SANDBOX_IMPORTS(DEFINE_GUARD)

static void *choose_guard(UNUSED void *context, const char *name, void *current)
{
#define GUARD_ROW(function, ...) {#function, (void *)guard_##function},
    static const struct {
        const char *name;
        void *guard;
    } guards[] = {SANDBOX_IMPORTS(GUARD_ROW)};
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        if (current != guards[i].guard && strcmp(guards[i].name, name) == 0) {
            library.sandbox.imports[i] = current;
            return guards[i].guard;
        }
    }
    return current;
}

call_set sandbox_forbidden_for(unsigned uses)
{
    call_set forbidden = library.sandbox.forbidden;
    return forbidden ? forbidden & calls_used_for(uses) : 0;
}

void sandbox_restrict(struct filter_verdict verdict)
{
    struct sandbox *sandbox = &library.sandbox;
    if (verdict.forbidden && !sandbox->forbidden)
        binding_rebind_own(choose_guard, NULL);
    sandbox->forbidden |= verdict.forbidden;
    if (verdict.filter_count > sandbox->filter_count)
        sandbox->filter_count = verdict.filter_count;
}

void sandbox_inherit(const char *text)
{
    struct filter_verdict verdict = {0};
    char *end;
    if (text) {
        verdict.filter_count = (uint32_t)strtoul(text, &end, 16);
        verdict.forbidden = *end == ':' ? strtoul(end + 1, NULL, 16) : CALLS_ALL;
    }
    uint64_t count = verdict.filter_count;
    proc_self_read_status("Seccomp_filters:", &count);
    if (count > verdict.filter_count)
        verdict.forbidden = CALLS_ALL;
    if (count > 0)
        sandbox_restrict((struct filter_verdict){verdict.forbidden, (uint32_t)count});
}

static char *write_hexadecimal(char *text, uint64_t value)
{
    for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *text++ = "0123456789abcdef"[value >> shift & 15];
    return text;
}

void sandbox_describe(char text[SANDBOX_TEXT_SIZE])
{
    if (library.sandbox.filter_count) {
        text = write_hexadecimal(text, library.sandbox.filter_count);
        *text++ = ':';
        text = write_hexadecimal(text, library.sandbox.forbidden);
    }
    *text = '\0';
}
