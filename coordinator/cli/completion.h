/* coordinator/cli/completion.h: tells the shells' completion scripts which words may come next.
 *
 * The scripts in deploy/package/ take commands and flags from --help, and the rest from
 * `ttfleet --complete COMMAND WORD`. */
#pragma once

#include <stdio.h>

#include "coordinator/cli/commands.h"

/* Prints the fixed words that may follow `word`, one a line: a flag's choices, or after the
 * command's own name its actions. It prints nothing if there are none. */
void completion_print(FILE *out, const struct command *command, const char *word);
