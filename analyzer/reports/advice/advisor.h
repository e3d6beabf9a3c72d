/* What a rule of advice works with. A rule joins with REGISTRY_ADD(advice_rules, rule). */
#pragma once

#include "analyzer/reports/advice/advice.h"
#include "analyzer/reports/io_profile.h"
#include "analyzer/reports/machine_code.h"
#include "common/registry.h"

REGISTRY_DECLARE(advice_rules, struct advice_rule);

/* A function that the compiler emitted and that has much CPU time, inlined code included. */
struct hot_function {
    uint32_t function;
    double cpu_ns;
    struct machine_code code;
    double *instruction_ns; /* for each instruction */
};

struct advisor {
    const struct view *view;
    const struct catalog *catalog;
    const struct stacks *stacks;
    const struct profile *profile;
    struct io_profile io;           /* empty unless I/O was traced */
    ARRAY(struct hot_function) hot; /* only the program's own */
    const struct advice_rule *rule; /* being applied */
    finding_array *findings;
    string_array names; /* what advisor_name() has returned */
};

/* Whether `cpu_ns` is at least `share` of all CPU time, and rests on enough samples to tell. */
bool advisor_is_hot(const struct advisor *advisor, double cpu_ns, double share);
double advisor_cpu_share(const struct advisor *advisor, double cpu_ns);
/* A function's name, abbreviated if it is long. It lives as long as the advisor. */
const char *advisor_name(struct advisor *advisor, uint32_t function);

/* The innermost frame of `stack` that the user can change: not in a system library or header. */
uint32_t advisor_own_stack(const struct advisor *advisor, uint32_t stack);

/* `place` may be NULL. */
void advisor_add(struct advisor *advisor, const struct code_frame *place, double share,
                 const char *evidence, ...) PRINTF_LIKE(4, 5);
