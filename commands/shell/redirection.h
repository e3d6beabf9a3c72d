/* Sends the output of one command to a file. */
#pragma once

#include "commands/shell/words.h"
#include "common/error.h"

/* If `words` end in `> FILE` or `>> FILE`, removes those two and makes the file standard output.
 * `*saved` is for redirection_end(). */
struct error *redirection_begin(struct words *words, int *saved);

/* Puts standard output back. Fails if the file did not take everything. */
struct error *redirection_end(int saved);
