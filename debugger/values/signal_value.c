/* The structure has the members that mean something for the signal, under their names in POSIX, and
 * the kernel's whole union `_sifields`, under the names that gdb gives it. */
#include "debugger/values/signal_value.h"

enum { FOR_FAULT = 1 << 0, FOR_SENDER = 1 << 1, FOR_CHILD = 1 << 2 };

/* BUILTIN_VOID stands for a pointer. The fields of one group are adjacent. */
static const struct signal_field {
    const char *group, *name;
    size_t offset;
    enum type_builtin type;
    unsigned signals; /* for which it is also a member of the structure itself */
} fields[] = {
    {"_kill", "si_pid", offsetof(siginfo_t, si_pid), BUILTIN_INT, FOR_SENDER | FOR_CHILD},
    {"_kill", "si_uid", offsetof(siginfo_t, si_uid), BUILTIN_UNSIGNED, FOR_SENDER | FOR_CHILD},
    {"_timer", "si_tid", offsetof(siginfo_t, si_timerid), BUILTIN_INT, 0},
    {"_timer", "si_overrun", offsetof(siginfo_t, si_overrun), BUILTIN_INT, 0},
    {"_rt", "si_pid", offsetof(siginfo_t, si_pid), BUILTIN_INT, 0},
    {"_rt", "si_uid", offsetof(siginfo_t, si_uid), BUILTIN_UNSIGNED, 0},
    {"_rt", "si_sigval", offsetof(siginfo_t, si_value), BUILTIN_VOID, 0},
    {"_sigchld", "si_pid", offsetof(siginfo_t, si_pid), BUILTIN_INT, 0},
    {"_sigchld", "si_uid", offsetof(siginfo_t, si_uid), BUILTIN_UNSIGNED, 0},
    {"_sigchld", "si_status", offsetof(siginfo_t, si_status), BUILTIN_INT, FOR_CHILD},
    {"_sigfault", "si_addr", offsetof(siginfo_t, si_addr), BUILTIN_VOID, FOR_FAULT},
    {"_sigpoll", "si_band", offsetof(siginfo_t, si_band), BUILTIN_LONG, 0},
    {"_sigpoll", "si_fd", offsetof(siginfo_t, si_fd), BUILTIN_INT, 0},
    {"_sigsys", "_call_addr", offsetof(siginfo_t, si_call_addr), BUILTIN_VOID, 0},
    {"_sigsys", "_syscall", offsetof(siginfo_t, si_syscall), BUILTIN_INT, 0},
    {"_sigsys", "_arch", offsetof(siginfo_t, si_arch), BUILTIN_UNSIGNED, 0},
};

/* Takes over `members`. Every structure here starts where the whole one does. */
static struct type *make_structure(struct type_pool *pool, const char *name, member_array *members)
{
    struct type *type = type_create(pool, &(struct type){.kind = TYPE_STRUCT,
                                                         .name = name,
                                                         .size = sizeof(siginfo_t),
                                                         .members = *members});
    arena_adopt(&pool->memory, members->items);
    *members = (member_array){0};
    return type;
}

static void add_scalar(member_array *members, struct type_pool *pool, const char *name,
                       size_t offset, enum type_builtin which)
{
    struct type *type = type_builtin(pool, which);
    ARRAY_PUSH(members,
               (struct member){.name = name,
                               .type = which == BUILTIN_VOID ? type_pointer_to(type) : type,
                               .bit_offset = offset * 8});
}

static struct type *make_type(struct type_pool *pool, unsigned signals)
{
    member_array whole = {0}, groups = {0}, group = {0};
    add_scalar(&whole, pool, "si_signo", offsetof(siginfo_t, si_signo), BUILTIN_INT);
    add_scalar(&whole, pool, "si_errno", offsetof(siginfo_t, si_errno), BUILTIN_INT);
    add_scalar(&whole, pool, "si_code", offsetof(siginfo_t, si_code), BUILTIN_INT);
    for (const struct signal_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        add_scalar(&group, pool, field->name, field->offset, field->type);
        if (field->signals & signals)
            add_scalar(&whole, pool, field->name, field->offset, field->type);
        if (field + 1 == fields + COUNT_OF(fields) || strcmp(field[1].group, field->group) != 0)
            ARRAY_PUSH(&groups, (struct member){.name = field->group,
                                                .type = make_structure(pool, NULL, &group)});
    }
    ARRAY_PUSH(&whole,
               (struct member){.name = "_sifields", .type = make_structure(pool, NULL, &groups)});
    return make_structure(pool, "siginfo", &whole);
}

static unsigned classify(const siginfo_t *signal)
{
    int number = signal->si_signo;
    if (signal->si_code <= 0)
        return signal->si_code == SI_TIMER || signal->si_code == SI_SIGIO ? 0 : FOR_SENDER;
    if (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
        number == SIGTRAP)
        return FOR_FAULT;
    return number == SIGCHLD ? FOR_CHILD : 0;
}

struct error *signal_value(struct value_context *context, const siginfo_t *signal,
                           struct value *result)
{
    if (context->types_only) {
        *result = value_at(context, make_type(&context->scratch, ~0U), 0);
        return NULL;
    }
    if (!signal)
        return error_of_kind(ERROR_NOT_FOUND, "no signal has stopped this thread");
    *result = value_of_bytes(context, make_type(&context->scratch, classify(signal)), signal,
                             sizeof *signal);
    return NULL;
}
