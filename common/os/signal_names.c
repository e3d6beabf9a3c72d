#include "common/os/signal_names.h"

#include "common/macros.h"
#include "common/suggestion.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The C library calls this one POLL. */
static const char *abbreviation(int signal)
{
    return signal == SIGIO ? "IO" : sigabbrev_np(signal);
}

struct units_text signals_name(int signal)
{
    struct units_text name;
    if (abbreviation(signal))
        snprintf(name.text, sizeof name.text, "%s", abbreviation(signal));
    else if (signal == SIGRTMIN || signal == SIGRTMAX)
        snprintf(name.text, sizeof name.text, signal == SIGRTMIN ? "RTMIN" : "RTMAX");
    else if (signal > SIGRTMIN && signal < SIGRTMAX)
        snprintf(name.text, sizeof name.text, "RTMIN+%d", signal - SIGRTMIN);
    else
        snprintf(name.text, sizeof name.text, "%d", signal);
    return name;
}

static bool has_name(int signal, const char *name)
{
    char number[16], from_top[32];
    snprintf(number, sizeof number, "%d", signal);
    snprintf(from_top, sizeof from_top, "RTMAX-%d", SIGRTMAX - signal);
    return strcasecmp(name, signals_name(signal).text) == 0 || strcmp(name, number) == 0 ||
           (signal >= SIGRTMIN && strcasecmp(name, from_top) == 0) ||
           (signal == SIGPOLL && strcasecmp(name, "POLL") == 0) ||
           (signal == SIGCHLD && strcasecmp(name, "CLD") == 0) ||
           (signal == SIGIOT && strcasecmp(name, "IOT") == 0);
}

struct error *signals_parse(const char *text, int *signal)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    struct suggestion suggestion = {.typed = name};
    for (*signal = 1; *signal < NSIG; ++*signal) {
        if (has_name(*signal, name))
            return NULL;
        if (abbreviation(*signal))
            suggestion_consider(&suggestion, abbreviation(*signal));
    }
    if (suggestion.best)
        return error_format("\"%s\" is not a signal; did you mean %s?", text, suggestion.best);
    return error_format(
        "\"%s\" is not a signal; give a name such as USR1, or a number from 1 to %d", text,
        NSIG - 1);
}

const char *signals_cause(const siginfo_t *signal)
{
    static const struct {
        int signal, code;
        const char *text;
    } causes[] = {
        {SIGSEGV, SEGV_MAPERR, "no mapping at the fault address"},
        {SIGSEGV, SEGV_ACCERR, "access to address exceeded protections"},
        {SIGSEGV, SEGV_PKUERR, "access denied by a protection key"},
        {SIGSEGV, SI_KERNEL, "general protection fault"},
        {SIGBUS, BUS_ADRALN, "invalid address alignment"},
        {SIGBUS, BUS_ADRERR, "nothing backs the fault address"},
        {SIGBUS, BUS_OBJERR, "object specific hardware error"},
        {SIGFPE, FPE_INTDIV, "integer divide by zero"},
        {SIGFPE, FPE_INTOVF, "integer overflow"},
        {SIGFPE, FPE_FLTDIV, "floating point divide by zero"},
        {SIGFPE, FPE_FLTOVF, "floating point overflow"},
        {SIGFPE, FPE_FLTUND, "floating point underflow"},
        {SIGFPE, FPE_FLTRES, "floating point inexact result"},
        {SIGFPE, FPE_FLTINV, "invalid floating point operation"},
        {SIGILL, ILL_ILLOPC, "illegal opcode"},
        {SIGILL, ILL_ILLOPN, "illegal operand"},
        {SIGILL, ILL_PRVOPC, "privileged opcode"},
        {SIGTRAP, SI_KERNEL, "the program's own breakpoint"},
    };
    for (size_t index = 0; index < COUNT_OF(causes); index++)
        if (causes[index].signal == signal->si_signo && causes[index].code == signal->si_code)
            return causes[index].text;
    const char *description = sigdescr_np(signal->si_signo);
    return description ? description : "Real-time signal";
}
