/* Sets that files join at link time, so that a command, report or data source is declared in one
 * place: beside its code. The order of a set is unspecified; sort it where order shows.
 *
 *     REGISTRY_DECLARE(reports, struct report);            in the set's header
 *     REGISTRY_ADD(reports, leaks_report);                 after `static const struct report ...`
 *     REGISTRY_FOREACH(report, reports) use(*report);      `*report` points to one member
 */
#pragma once

/* The linker defines both symbols for a section that exists; weak ones make an empty set work. */
#define REGISTRY_DECLARE(set, type)                                                                \
    extern const type *const __start_registry_##set[] __attribute__((weak));                       \
    extern const type *const __stop_registry_##set[] __attribute__((weak))

#define REGISTRY_ADD(set, member)                                                                  \
    static __typeof__(*__start_registry_##set) registry_##set##_##member                           \
        __attribute__((used, retain, section("registry_" #set))) = &member

#define REGISTRY_FOREACH(entry, set)                                                               \
    for (__typeof__(&*__start_registry_##set) entry = __start_registry_##set;                      \
         entry != __stop_registry_##set; entry++)
