/* The commands of cdbx-print, as an interpreter that `analyze` also uses. */
#ifndef COMMANDS_PRINT_PRINT_H
#define COMMANDS_PRINT_PRINT_H

#include "analyzer/reports/view.h"
#include "commands/shell/shell.h"

struct print_session;

/* `buildid_directory` may be NULL for the cache's default place. */
struct print_session *print_session_create(const char *buildid_directory);
/* Returns the error, if any, of closing the `outfile`. */
struct error *print_session_destroy(struct print_session *session);

/* Adds an experiment or a group. */
struct error *print_session_add(struct print_session *session, const char *path);
/* Forgets the experiments and the selection, and keeps the other settings. */
void print_session_clear(struct print_session *session);

/* Its commands read what is new in the experiments before each report. Use it with
 * shell_run_text(), shell_interact() and shell_complete(). */
struct shell *print_session_shell(struct print_session *session);
/* The analysis, selection and settings. For `analyze -last`, set SELECT_STRETCH in its selection
 * and clear it afterwards; analysis_prepare() at the resume makes that cost no reading. */
struct view *print_session_view(struct print_session *session);

/* Runs commands whose words are already split, such as {"limit", "5", "functions"} or
 * {"-limit", "5", "-functions"}, until one fails. */
struct error *print_session_run_words(struct print_session *session, int argc, char *const *argv);

/* Says that these words, which will run next, are all that the session will run if they hold a
 * report, so that it can leave out work that none of them needs. */
struct error *print_session_plan(struct print_session *session, int argc, char *const *argv);

/* How many of the words belong to the command that the first one names, itself included. */
struct error *print_session_measure_command(struct print_session *session, int argc,
                                            char *const *argv, int *count);

/* Ends a command line or a script. One that only compared gets its report now, so that
 * `fail_above` is never passed over. */
struct error *print_session_conclude(struct print_session *session);

/* Whether any command has asked for output. */
bool print_session_has_reported(const struct print_session *session);

/* Prints a report built elsewhere, in the session's `printmode` and to its `outfile`. */
struct error *print_session_show(struct print_session *session, const struct report *report);

#endif
