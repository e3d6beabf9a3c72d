/* gdb's abbreviations, and what to type for the commands of gdb and dbx that cdbx lacks. */
#pragma once

#include "commands/shell/shell.h"

extern const struct shell_vocabulary gdb_vocabulary;
