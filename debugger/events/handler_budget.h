/* Lets probes count the events of `-count` and `-ignore`. A handler's *budget* is the number of
 * events that may pass before one must be seen. It lies in memory that the debugger shares with the
 * process, so it can be taken back while threads run, and after an exec or the process's death. */
#pragma once

#include "debugger/events/handler.h"

struct budget_page;

struct handler_budgets {
    struct handler_set *set;
    ARRAY(struct budget_page *) pages; /* one for each process that needs one */
    ARRAY(bool) slots;                 /* which of each page's are some handler's */
    bool is_granting;                  /* threads may run, and the user cannot change a count */
    unsigned calls;                    /* in progress; the calling thread must not count */
};

void handler_budgets_deinit(struct handler_budgets *budgets);

/* Both may stop all threads. The first gives where the handler's budget is in the process. The
 * second gives the address of a robust futex that the debugger holds, or 0. */
struct error *handler_budget_address(struct handler_budgets *budgets, struct handler *handler,
                                     struct process *process, uint64_t *address);
uint64_t handler_budgets_owner_word(struct handler_budgets *budgets, struct process *process);

/* Adds what the probes have counted to the handler's counts, and leaves them no budget. */
void handler_budget_collect(struct handler_budgets *budgets, struct handler *handler);
void handler_budget_grant(struct handler_budgets *budgets, struct handler *handler);
void handler_budget_release(struct handler_budgets *budgets, struct handler *handler);

/* Collects every handler's budget, and grants it anew if that is allowed now. */
void handler_budgets_renew(struct handler_budgets *budgets);

/* For a process that has left or has lost its memory; with NULL, for all. */
void handler_budgets_forget(struct handler_budgets *budgets, const struct process *process);

/* Forgets the memory of `process` if that is no longer mapped there. */
void handler_budgets_check(struct handler_budgets *budgets, const struct process *process);
