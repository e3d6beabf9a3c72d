/* What the engine gives, as the fields that cdbx-json(7) describes. Each call adds to the open
 * object of commands/shell/results.h, and does nothing without --json. */
#pragma once

#include "commands/shell/results.h"
#include "engine/costs.h"
#include "engine/handlers.h"
#include "engine/machine_state.h"
#include "engine/variables.h"

/* `address`, and as `symbol` its name. */
void fields_of_address(struct session *session, uint64_t address);

/* The function, file, line, module and pc; the second adds the frame's number and arguments. */
void fields_of_place(const struct frame_info *frame);
void fields_of_frame(struct session *session, const struct frame_info *frame);

/* The current process and thread. */
void fields_of_focus(struct session *session);

/* The text of the line as `source`, if it can be read. */
void fields_of_source(struct session *session, const char *file, int line);

void fields_of_instruction(struct session *session, const struct instruction *instruction);

/* The second adds why the signal was sent. */
void fields_of_signal(int number);
void fields_of_delivery(const siginfo_t *signal);

/* The reason and the causes of a stop; or the code or signal with which a process has ended. */
void fields_of_stop(const struct stop *stop);
void fields_of_cause(const struct stop_cause *cause);

void fields_of_cost(const struct cost *cost);
void fields_of_handler(struct session *session, const struct handler_info *handler);

/* The program, and the arguments of its next run. */
void fields_of_program(struct session *session);

/* The value, and a bounded tree of its children. */
void fields_of_variable(struct session *session, variable_handle variable,
                        const struct format_options *options);

/* The frame's parameters, without children, as the list `arguments`. */
void fields_of_arguments(struct session *session, struct frame_handle frame);
