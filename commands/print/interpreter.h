/* The commands of cdbx-print, as an interpreter that `analyze` also uses. */
#pragma once

#include "analyzer/reports/view.h"
#include "commands/shell/shell.h"

struct print_interpreter;

/* Borrows `view`, which must outlive it. Its owner may add experiments, select or clear it between
 * commands. */
struct print_interpreter *print_interpreter_create(struct view *view);

/* Returns the error, if any, of closing the `outfile`. */
struct error *print_interpreter_destroy(struct print_interpreter *interpreter);

/* Its commands read what is new in the experiments before each report. Use it with
 * shell_run_text(), shell_interact() and shell_complete(). */
struct shell *print_interpreter_shell(struct print_interpreter *interpreter);
/* Runs commands whose words are already split, such as {"limit", "5", "functions"} or
 * {"-limit", "5", "-functions"}, until one fails. */
struct error *print_interpreter_run_words(struct print_interpreter *interpreter, int argc,
                                          char *const *argv);

/* Like print_interpreter_run_words(), with two differences if the words include a report or an
 * export. Their settings and selections are undone afterwards. And any that follow the last report
 * run first, so that "functions limit 5" means "limit 5 functions". */
MUST_USE struct error *print_interpreter_ask(struct print_interpreter *interpreter, int argc,
                                             char *const *argv);

/* Promises that, if these words include a report, nothing else will run after them. The analysis
 * can then skip work that none of their reports needs. */
struct error *print_interpreter_plan(struct print_interpreter *interpreter, int argc,
                                     char *const *argv);

/* Runs a whole command line. Settings and selections that follow its last report run first. */
MUST_USE struct error *print_interpreter_run_line(struct print_interpreter *interpreter, int argc,
                                                  char *const *argv);

/* Whether the words hold only settings and selections. */
bool print_interpreter_only_sets(struct print_interpreter *interpreter, int argc,
                                 char *const *argv);

/* For a program that does nothing else: `watch` may wait, and a command that needs an experiment
 * takes the newest in the current folder if none has been named. */
void print_interpreter_stand_alone(struct print_interpreter *interpreter);
/* Takes that experiment now. Fails if the interpreter is left with none. */
MUST_USE struct error *print_interpreter_need_experiment(struct print_interpreter *interpreter);

/* Finds the command that the first word names, and counts its words, the first included. */
struct error *print_interpreter_parse(struct print_interpreter *interpreter, int argc,
                                      char *const *argv, const struct command **result, int *count);

/* Ends a command line or a script. If it asked for a comparison but for no report, this prints
 * `functions`, so that `fail_above` is always checked. */
struct error *print_interpreter_conclude(struct print_interpreter *interpreter);

/* Whether any command has asked for output. */
bool print_interpreter_has_reported(const struct print_interpreter *interpreter);

/* Prints a report built elsewhere, in the interpreter's `printmode` and to its `outfile`. */
struct error *print_interpreter_show(struct print_interpreter *interpreter,
                                     const struct report *report);
