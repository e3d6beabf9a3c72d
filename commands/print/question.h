/* One line of print commands, asked at the debugger's prompt. */
#ifndef COMMANDS_PRINT_QUESTION_H
#define COMMANDS_PRINT_QUESTION_H

#include "commands/print/print.h"

/* Like print_session_run_words(), except that on a line with a report or an export the settings
 * and selections hold for that line alone. Those after its last report apply from its start. */
MUST_USE struct error *question_ask(struct print_session *session, int argc, char *const *argv);

#endif
