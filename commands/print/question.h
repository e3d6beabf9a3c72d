/* One line of print commands, asked at the debugger's prompt. */
#pragma once

#include "commands/print/interpreter.h"

/* Like print_interpreter_run_words(), with two differences if the words include a report or an
 * export. Their settings and selections are undone afterwards. And any that follow the last report
 * run first, so that "functions limit 5" means "limit 5 functions". */
MUST_USE struct error *question_ask(struct print_interpreter *interpreter, int argc,
                                    char *const *argv);
