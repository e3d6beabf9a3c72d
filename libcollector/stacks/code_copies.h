/* Tells the experiment of code that the target has mapped a second time, apart from the loader's
 * mapping of the same file. V8 does that with its built-ins, to have them near its generated code.
 */
#pragma once

/* Reads /proc, so it does nothing after the first few calls in a process. May change errno. */
void code_copies_announce(void);
